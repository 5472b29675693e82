// Decodes x86 code with Zydis.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "arch/types/instruction.h"

namespace sepia::arch {

// They cover all of `code`. A byte that starts no instruction stands alone.
std::vector<MachineInstruction> decode_instructions(std::string_view code, uint64_t start, bool is_64_bit);

// The one that `code` starts with, in Intel's syntax; else "(bad)".
std::string instruction_text(std::string_view code, uint64_t address, bool is_64_bit);

}  // namespace sepia::arch
