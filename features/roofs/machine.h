// What this process may use of the machine: CPUs, their caches, and memory.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sepia::features::roofs {

// By its affinity, the fastest first, and no more than its cgroup's CPU limit can keep busy.
std::vector<int> usable_cpus();

// The bytes of data that L1, L2 and L3 hold for these CPUs together, where a shared cache counts once. A
// level that is absent has 0.
std::vector<uint64_t> cache_capacities(std::span<const int> cpus,
                                       const std::string& sysfs = "/sys/devices/system/cpu");

// What can be taken without harm to others, within the cgroup's limit too.
uint64_t spare_memory();

}  // namespace sepia::features::roofs
