// What a plan's events will put into the sample rings.
#pragma once

#include "collector/backends/perf/ring_budget.h"
#include "collector/plan/plan.h"

namespace sepia::collector::perf {

// Whether it is sampled, and is none of those that KernelEvents takes.
bool uses_sample_ring(const PlannedEvent& planned);

// `events` are the plan's, as the kernel granted them.
RingDemand demand_of(const Plan& plan, const std::vector<PlannedEvent>& events);

}  // namespace sepia::collector::perf
