// Linux keeps the upper half of x86-64's address space, with four levels of page tables or five.
#pragma once

#include <cstdint>

namespace sepia::arch {

constexpr bool is_kernel_address(uint64_t address) {
    return address >> 63 != 0;
}

// Where glibc keeps a thread's id, from the thread pointer.
inline constexpr uint64_t kIdInGlibcThread = 0x2d0;

}  // namespace sepia::arch
