// perf's numbering of the registers, from <asm/perf_regs.h>.
#pragma once

#include <cstring>
#include <string_view>

#include "arch/x86_64/registers.h"

namespace sepia::arch {

// For perf_event_attr::sample_regs_user: ax to ip, and r8 to r15. The flags and segments lie between.
inline constexpr uint64_t kSampledRegisters = 0x1ff | 0xff0000;

// Without sp and ip, a copy of the stack cannot be unwound.
inline constexpr uint64_t kNeededRegisters = 1 << 7 | 1 << 8;

// `words` has exactly one word for each bit of `mask`, and need not be aligned.
inline void read_perf_registers(uint64_t mask, std::string_view words, RegisterValues& values) {
    constexpr Register kOther = kRegisterCount;
    static constexpr Register kNames[] = {rax, rbx,    rcx,    rdx,    rsi,    rdi,    rbp,    rsp,
                                          rip, kOther, kOther, kOther, kOther, kOther, kOther, kOther,
                                          r8,  r9,     r10,    r11,    r12,    r13,    r14,    r15};
    const char* next = words.data();
#pragma GCC unroll 24
    for (const Register name : kNames) {
        if ((mask & 1) != 0) {
            if (name != kOther) std::memcpy(&values[name], next, sizeof(uint64_t));
            next += sizeof(uint64_t);
        }
        mask >>= 1;
    }
}

}  // namespace sepia::arch
