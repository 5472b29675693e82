// The registers of x86-64, in the numbering that every backend's are turned into.
#pragma once

#include <array>
#include <cstdint>

namespace sepia::arch {

// DWARF's numbering, from the x86-64 System V ABI. The driver and the agent write them in this order too.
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

inline constexpr Register kStackPointer = rsp;
inline constexpr Register kFramePointer = rbp;
inline constexpr Register kInstructionPointer = rip;
inline constexpr uint32_t kAllRegisters = (1U << kRegisterCount) - 1;

// In this order for a 32-bit thread too.
using RegisterValues = std::array<uint64_t, kRegisterCount>;

// Whether the thread is in a system call, or has just left one: SYSCALL leaves its return address in rcx.
constexpr bool shows_system_call(const RegisterValues& registers) {
    return registers[rcx] == registers[rip];
}

// Makes the above false, and keeps all that unwinding needs.
constexpr void hide_system_call(RegisterValues& registers) {
    registers[rcx] = 0;
}

}  // namespace sepia::arch
