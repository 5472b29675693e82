// Recognises x86 loops that only wait for another thread.
#pragma once

#include <cstddef>
#include <string_view>

namespace sepia::arch {

// How much code is wanted on each side of the instruction.
inline constexpr size_t kSpinLoopBytes = 64;

// Whether the instruction at `at` is next to a `pause`, or is in a short loop that has one or does nothing
// but test the same memory again.
bool is_in_spin_loop(std::string_view code, size_t at, bool is_64_bit);

}  // namespace sepia::arch
