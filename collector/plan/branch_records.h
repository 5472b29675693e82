// What analyses and backends share about branch records.
#pragma once

#include <algorithm>

#include "collector/plan/plan.h"

namespace sepia::collector {

// Ends each refusal for want of the hardware.
inline constexpr const char* kWithoutBranchRecords =
    "'collect hotspots' works everywhere, and 'sepia export bolt' and 'sepia export autofdo' take its "
    "samples too.";

inline bool records_branches(const Plan& plan) {
    return std::ranges::any_of(plan.events, &PlannedEvent::records_branches);
}

}  // namespace sepia::collector
