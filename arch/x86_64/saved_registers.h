// SPDX-License-Identifier: GPL-2.0 OR MIT
// The words of x86-64's `struct pt_regs`, whose order is part of Linux's ABI. BPF programs include this too.
#pragma once

enum {
    SEPIA_SAVED_FRAME_POINTER = 4,
    SEPIA_SAVED_FIRST_ARGUMENT_32 = 5,
    SEPIA_SAVED_FIRST_ARGUMENT = 14,
    SEPIA_SAVED_CALL = 15,  // The system call's number; -1 in an interrupt or a fault.
    SEPIA_SAVED_INSTRUCTION_POINTER = 16,
    SEPIA_SAVED_CODE_SEGMENT = 17,
    SEPIA_SAVED_STACK_POINTER = 19,
    SEPIA_SAVED_WORDS = 21,
};

// Of the word at SEPIA_SAVED_CODE_SEGMENT.
#define SEPIA_SAVED_IN_USER_MODE(segment) (((segment)&3) != 0)
#define SEPIA_SAVED_IN_32_BITS(segment) (((segment)&0xffff) == 0x23)

// The member of `struct thread_struct` that points to a thread's control block.
#define SEPIA_THREAD_POINTER fsbase

#ifdef __cplusplus
#include "arch/x86_64/registers.h"

namespace sepia::arch {

using SavedRegisters = std::array<uint64_t, SEPIA_SAVED_WORDS>;

constexpr RegisterValues values_of(const SavedRegisters& saved) {
    constexpr std::array kOrder{r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi};
    RegisterValues values{};
    for (size_t index = 0; index < kOrder.size(); ++index) values[kOrder[index]] = saved[index];
    values[rip] = saved[SEPIA_SAVED_INSTRUCTION_POINTER];
    values[rsp] = saved[SEPIA_SAVED_STACK_POINTER];
    return values;
}

}  // namespace sepia::arch
#endif
