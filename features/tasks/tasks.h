// What a target announces through ITT or sepia.h, in every analysis.
#pragma once

#include "features/feature.h"
#include "features/tasks/task_ledger.h"

namespace sepia::features {

inline Feature tasks() {
    return {.ledger = collector::open_ledger<collector::tasks::TaskLedger>};
}

}  // namespace sepia::features
