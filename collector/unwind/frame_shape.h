// Reads from a function's machine code how far its frame pointer is above its stack pointer. That stands in
// for the register where a thread was seen from outside.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sepia::unwind {

struct FrameShape {
    static constexpr uint32_t kAnySlack = UINT32_MAX;

    uint64_t least = 0;  // The distance is this, and up to `slack` more where the stack is realigned or
    uint32_t slack = 0;  // grown by alloca.
    uint64_t into_function = 0;
};

// At `offset` bytes into `function`, which is all of its x86-64 code. Nothing where it has set up no frame.
std::optional<FrameShape> read_frame_shape(std::string_view function, uint64_t offset);

}  // namespace sepia::unwind
