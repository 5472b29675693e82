// The driverless backend, on perf_event_open.
#pragma once

#include "collector/backends/backend.h"
#include "collector/backends/perf/sample_taker.h"

namespace sepia::collector::perf {

// Throws Refusal.
std::unique_ptr<Backend> open(const Plan& plan, const Target& target);

// The same, where `taker` records the samples of every event for which uses_sample_ring holds. It must
// outlive the backend.
std::unique_ptr<Backend> open_with(SampleTaker& taker, const Plan& plan, const Target& target);

}  // namespace sepia::collector::perf
