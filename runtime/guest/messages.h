// What is common to the channels of all shims that run beside a sampling backend. C and C++.
#pragma once

#include <stdint.h>

#include "arch/sampled_registers.h"

// The shim's own settings follow.
struct SepiaGuestSettings {
    __attribute__((aligned(64))) uint32_t stack_bytes;  // The most to copy. 0 where no stacks are wanted.
    uint32_t follows_python;
    uint32_t is_paused;

    // The shims count these.
    uint32_t nameless_processes;   // They could not tell their ids, and sent nothing.
    uint32_t sandboxed_processes;  // They set a seccomp filter after they had joined, and sent no more.
};

// What sepia_send_with_stack puts before the payload. After that, from the next multiple of 8, come Python's
// items and then the stack's bytes.
struct SepiaGuestStack {
    uint64_t registers[SEPIA_REGISTERS];
    uint64_t shim_start;  // The shim's own frames are in no stack.
    uint64_t shim_end;
    uint32_t payload_bytes;
    uint32_t python_bytes;
    uint32_t stack_bytes;
    uint32_t stack_was_cut;
};
