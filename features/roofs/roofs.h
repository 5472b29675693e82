// Measures the roofs of this machine, for the CPUs that this process may use.
#pragma once

#include <functional>
#include <vector>

#include "common/cache/cache.h"
#include "common/result/roofs.h"

namespace sepia::features {

// From the cache, or else it calls `announce` and takes about two seconds of every CPU. So call it while the
// target is not running. It leaves no thread behind, and leaves out a roof that it cannot measure.
std::vector<result::Roof> machine_roofs(const cache::Cache& cache, const std::function<void()>& announce);

}  // namespace sepia::features
