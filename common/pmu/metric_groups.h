// Chooses and groups the events that a model's metrics need, for sampling.
#pragma once

#include <vector>

#include "common/pmu/catalog.h"
#include "common/pmu/grouping.h"

namespace sepia::pmu {

struct GroupedEvent {
    Event event;
    uint64_t sample_after = 0;  // On the scale of kCyclesSampleAfter; 0 for one that can only be counted.
};

struct MetricNeeds {
    unsigned depth = 2;  // The levels of the tree.
    unsigned threads_per_core = 1;
    Counters counters;
};

// Every sampled group starts with cycles. A metric is left out if it needs an event that the driver could not
// count, or that needs privilege.
std::vector<std::vector<GroupedEvent>> metric_groups(const Catalog& catalog, const CorePmu& core,
                                                     const MetricNeeds& needs);

}  // namespace sepia::pmu
