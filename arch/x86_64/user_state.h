// A thread's user-mode registers and a copy of its stack: all that unwinding knows of the thread.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "common/elf/addresses.h"

namespace sepia::unwind {

// DWARF's numbering, from the x86-64 System V ABI.
enum Register : uint8_t {
    rax,
    rdx,
    rcx,
    rbx,
    rsi,
    rdi,
    rbp,
    rsp,
    r8,
    r9,
    r10,
    r11,
    r12,
    r13,
    r14,
    r15,
    rip,
    kRegisterCount
};

inline constexpr uint32_t kAllRegisters = (1U << kRegisterCount) - 1;

struct UserState {
    std::array<uint64_t, kRegisterCount> registers{};  // In this order for a 32-bit thread too.
    bool is_32_bit = false;

    RuntimeAddress stack_start = 0;  // The stack pointer, or below it where the red zone was copied.
    std::span<const std::byte> stack;
    bool stack_was_cut = false;      // By a limit on the copy's size, not by the end of readable memory.
    uint32_t known = kAllRegisters;  // A bit for each register. A thread seen from outside shows only a few.
};

}  // namespace sepia::unwind
