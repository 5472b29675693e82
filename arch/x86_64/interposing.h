// What a shim needs of x86-64 where it stands between a program and a library. C.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/x86_64/sampled_registers.h"

// The relocations that put a function's address in a slot: for calls alone, or for any use.
enum {
    SEPIA_CALL_SLOT = R_X86_64_JUMP_SLOT,
    SEPIA_ADDRESS_SLOT = R_X86_64_GLOB_DAT,
    SEPIA_DATA_SLOT = R_X86_64_64,
};

// Subtracts, and says whether that used it up. Compilers make five instructions of this in C, and not two.
static inline bool counts_down(uint64_t* left, uint64_t amount) {
    bool is_used_up;
    __asm__("sub %2, %0" : "+m"(*left), "=@ccbe"(is_used_up) : "r"(amount));
    return is_used_up;
}

// Those that unwinding needs, in the order of sampled_registers.h. The others are left as they are.
__attribute__((always_inline)) static inline void save_own_registers(uint64_t registers[SEPIA_REGISTERS]) {
    __asm__ volatile(
        "mov %%rbx, 3*8(%0)\n"
        "mov %%rbp, 6*8(%0)\n"
        "mov %%rsp, 7*8(%0)\n"
        "mov %%r12, 12*8(%0)\n"
        "mov %%r13, 13*8(%0)\n"
        "mov %%r14, 14*8(%0)\n"
        "mov %%r15, 15*8(%0)\n"
        "lea 0(%%rip), %%rax\n"
        "mov %%rax, 16*8(%0)"
        :
        : "D"(registers)
        : "rax", "memory");
}
