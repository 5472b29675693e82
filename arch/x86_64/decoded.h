// An instruction with its operands, for the code of arch/ that needs all of them.
#pragma once

#include <Zydis/Zydis.h>

#include <span>
#include <string_view>

#include "arch/types/operation.h"

namespace sepia::arch {

struct FullInstruction : ZydisDecodedInstruction {
    ZydisDecodedOperand all_operands[ZYDIS_MAX_OPERAND_COUNT];

    // With the hidden ones, which come last.
    std::span<const ZydisDecodedOperand> operands() const { return {all_operands, operand_count}; }
};

bool decode_fully(std::string_view code, bool is_64_bit, FullInstruction& instruction);

Operation operation_of(const FullInstruction& instruction);

// How many elements its mask chooses among, if it has one.
unsigned lanes_of(const FullInstruction& instruction);

}  // namespace sepia::arch
