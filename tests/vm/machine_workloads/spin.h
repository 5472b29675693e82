/* A loop of a known number of instructions. */
#pragma once

#include <stdint.h>

/* Twenty instructions a round: long blocks are quick to emulate. */
__attribute__((always_inline)) static inline void spin(uint64_t instructions) {
    uint64_t rounds = instructions / 20;
    __asm__ volatile(".p2align 5; 1: .rept 18; nop; .endr; dec %0; jnz 1b" : "+r"(rounds) : : "cc");
}
