// A recording's events, as a result names and describes them.
#pragma once

#include "collector/import/perf_data/recording.h"
#include "collector/plan/plan.h"

namespace sepia::collector::perf_data {

// One for each of the recording's, in its order. Those that take no samples of their own are not sampled:
// perf's dummy event, instruction traces, and the members of a group whose leader reads them.
std::vector<PlannedEvent> describe_events(const Recording& recording);

// Only these give CPU time. How long a cycle took is not recorded.
bool is_clock(const perf_event_attr& attributes);

// For a sample that does not give its own.
uint64_t usual_period(const perf_event_attr& attributes);

}  // namespace sepia::collector::perf_data
