/* A loop whose branches have known shares. The labels name each branch and each target. */
#pragma once

#include <stdint.h>

void take_known_branches(uint64_t rounds);
extern const char likely_branch[], likely_target[], rare_jump[], dispatch[], loop_branch[], end_of_branches[];
extern const char callee_60[], callee_30[], callee_10[];

/*
 * In each round likely_branch is taken 70% of the time, and dispatch makes a call. The other 30% run 100 more
 * instructions, so shares of time are not shares of branches. A round takes 4 branches.
 */
__asm__(
    ".lcomm random_state, 8\n"
    ".pushsection .text\n"
    ".macro draw_percent\n"
    "    imul %r8, %rsi; inc %rsi; mov $100, %eax; mul %rsi\n"
    ".endm\n"
    ".type take_known_branches, @function\n"
    "take_known_branches:\n"
    "    movabs $6364136223846793005, %r8; mov random_state(%rip), %rsi\n"
    "1:  draw_percent\n"
    "    cmp $70, %edx\n"
    "likely_branch: jb likely_target\n"
    "    .rept 99; nop; .endr\n"
    "rare_jump: jmp likely_target\n"
    "    ud2\n"
    "likely_target: draw_percent\n"
    "    lea callee_60(%rip), %rax\n"
    "    lea callee_30(%rip), %rcx; cmp $60, %edx; cmovae %rcx, %rax\n"
    "    lea callee_10(%rip), %rcx; cmp $90, %edx; cmovae %rcx, %rax\n"
    "dispatch: call *%rax\n"
    "    dec %rdi\n"
    "loop_branch: jnz 1b\n"
    "    mov %rsi, random_state(%rip)\n"
    "    ret\n"
    ".size take_known_branches, . - take_known_branches\n"
    ".irp name, callee_60, callee_30, callee_10\n"
    ".type \\name, @function\n"
    "\\name: ret\n"
    ".size \\name, 1\n"
    ".endr\n"
    "end_of_branches:\n"
    ".popsection");
