// Follows the values through one turn of a loop of 64-bit x86 code.
#pragma once

#include <span>

#include "arch/types/loop_shape.h"

namespace sepia::arch {

// `turn` has its instructions in the order in which they run. Each conditional jump among them is an exit.
LoopShape shape_of_loop(std::span<const PlacedCode> turn);

}  // namespace sepia::arch
