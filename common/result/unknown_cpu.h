// Sample::cpu in a recording that does not say where its samples were taken.
#pragma once

#include <cstdint>

namespace sepia::result {

inline constexpr uint32_t kUnknownCpu = INT32_MAX;

}  // namespace sepia::result
