// Tells the stalls of a loop from other stretches without a wait.
#pragma once

#include "analyzer/query/idle.h"
#include "features/latency/stored_waits.h"

namespace sepia::analyzer::latency {

// Leaves out those of threads that hardly ever wait, and those of a launched server before it first awaits
// work.
std::vector<result::Stretch> stalls_among(std::vector<result::Stretch> stretches, const result::Part& part,
                                          const std::vector<LikeWaits>& waits, const IdleWaits& idle);

}  // namespace sepia::analyzer::latency
