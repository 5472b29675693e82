// What the timer's agent, which is C, knows of the registers in registers.h and of the stack.
#pragma once

enum {
    SEPIA_REGISTERS = 17,
    SEPIA_STACK_POINTER = 7,
    SEPIA_INSTRUCTION_POINTER = 16,
    SEPIA_SMALLEST_PAGE = 4096,
};

// The bytes below the stack pointer that a function may use. The driver's ABI has the very same macro.
#define SEPIA_RED_ZONE 128
