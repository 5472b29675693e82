// How far a function's frame pointer is above its stack pointer, at one instruction.
#pragma once

#include <cstdint>

namespace sepia::arch {

struct FrameShape {
    static constexpr uint32_t kAnySlack = UINT32_MAX;

    uint64_t least = 0;  // The distance is this, and up to `slack` more where the stack is realigned or
    uint32_t slack = 0;  // grown by alloca.
    uint64_t into_function = 0;
};

}  // namespace sepia::arch
