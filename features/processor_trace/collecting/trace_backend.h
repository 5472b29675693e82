// Records Intel PT through perf's AUX buffers, and hands the whole trace over with its last batch.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::pt {

// Throws Error.
std::unique_ptr<Backend> open_backend(const Plan& plan, const Target& target);

}  // namespace sepia::collector::pt
