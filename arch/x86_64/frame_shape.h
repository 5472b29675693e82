// Reads from a function's machine code how far its frame pointer is above its stack pointer. That stands in
// for the register where a thread was seen from outside.
#pragma once

#include <optional>
#include <string_view>

#include "arch/types/frame_shape.h"

namespace sepia::arch {

// At `offset` bytes into `function`, which is all of its x86-64 code. Nothing where it has set up no frame.
std::optional<FrameShape> read_frame_shape(std::string_view function, uint64_t offset);

}  // namespace sepia::arch
