// Evaluates the DWARF expressions of unwind tables (DWARF 5, section 2.5.1).
#pragma once

#include "collector/unwind/frame_rule.h"
#include "collector/unwind/frame_state.h"

namespace sepia::unwind {

// Nothing where it needs an unknown register or uncopied memory, is malformed, or does not end.
std::optional<uint64_t> evaluate(const Expression& expression, const Registers& registers,
                                 StackMemory& memory, std::optional<uint64_t> frame_address = std::nullopt);

}  // namespace sepia::unwind
