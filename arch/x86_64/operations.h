// The arithmetic and the memory traffic of an x86 instruction. docs/counting.md says what counts as which.
#pragma once

#include <string_view>

#include "arch/types/operation.h"

namespace sepia::arch {

// Of the one that `code` starts with; nothing where that is no instruction.
Operation operation_of(std::string_view code, bool is_64_bit = true);

}  // namespace sepia::arch
