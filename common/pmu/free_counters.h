// The counters of this machine's cores that a collection can count on.
#pragma once

#include "common/pmu/catalog.h"
#include "common/pmu/grouping.h"

namespace sepia::pmu {

// Without the one that the NMI watchdog keeps, if it is on.
Counters free_counters(const Catalog& catalog, const CorePmu& core);

}  // namespace sepia::pmu
