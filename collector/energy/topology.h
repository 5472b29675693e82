// Which CPUs share an energy counter.
#pragma once

#include <cstdint>
#include <vector>

namespace sepia::collector::energy {

enum class Sharing : uint8_t { package, die, core };

// The online CPUs, in groups. Empty where sysfs does not say.
std::vector<std::vector<int>> cpus_by(Sharing sharing);

}  // namespace sepia::collector::energy
