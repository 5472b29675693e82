// Loops that compute or load as fast as this CPU can. They are assembly, so no compiler's flag changes them.
// No count or size may be 0.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sepia::arch {

// The widest that both this CPU and the kernel support.
unsigned usable_vector_bits();

// Likewise, of those that serve integers too.
unsigned full_vector_bits();

// Returns its floating-point operations. They are fused multiplies and adds, where the CPU has those.
uint64_t run_arithmetic(bool is_vector, bool is_double, uint64_t rounds);

inline constexpr size_t kLoadStep = 512;

// Each pass loads each byte once, with the widest vectors. `start` and `size` are multiples of kLoadStep.
void run_loads(const std::byte* start, size_t size, uint64_t passes);

}  // namespace sepia::arch
