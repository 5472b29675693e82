// Finds the native frame of each call of the interpreter's loop that a walk has met.
#pragma once

#include <span>
#include <vector>

#include "collector/python/interpreter_code.h"

namespace sepia::collector::python {

// Innermost first.
struct NativeFrames {
    std::span<const Role> roles;
    std::span<const RuntimeAddress> stack_pointers;  // Fewer where frame pointers gave the rest.
    bool is_complete = false;
};

// `anchors` has an address on the stack for each call, innermost first, or 0 where that is not known. With
// `is_cut`, there are further calls. It gives each an index into the frames, or their number for one beyond
// them. False where the two do not fit together, as in the few instructions in which a frame changes hands.
bool pair_loops(std::span<const RuntimeAddress> anchors, bool is_cut, const NativeFrames& native,
                std::vector<uint32_t>& frames);

}  // namespace sepia::collector::python
