// Times the kernels of arch/ on a team of threads, each bound to a CPU of its own.
#pragma once

#include <span>
#include <vector>

#include "common/result/roofs.h"

namespace sepia::features::roofs {

// The roofs that can be measured, with all but their rates. `capacities` is as cache_capacities() gives it.
std::vector<result::Roof> plan_roofs(uint32_t threads, std::span<const uint64_t> capacities,
                                     uint64_t spare_memory);

// Gives them their rates. None where the threads or the memory cannot be had.
std::vector<result::Roof> measure_roofs(std::vector<result::Roof> roofs, std::span<const int> cpus);

}  // namespace sepia::features::roofs
