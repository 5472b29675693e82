// The instructions of a loop, each with the variables that it reads and writes. A variable is a whole
// register, or memory at an address that the loop does not change.
#pragma once

#include <set>
#include <span>
#include <tuple>

#include "arch/types/loop_shape.h"
#include "arch/x86_64/decoded.h"

namespace sepia::arch {

struct LoopVariable {
    ZydisRegister name = ZYDIS_REGISTER_NONE;
    std::tuple<ZydisRegister, ZydisRegister, ZydisRegister, uint8_t, int64_t> address;  // Without a name.

    bool operator==(const LoopVariable&) const = default;
    bool operator<(const LoopVariable& other) const {
        return std::tie(name, address) < std::tie(other.name, other.address);
    }
};

LoopVariable whole_register(ZydisRegister name);

struct LoopOperand {
    ZydisDecodedOperand decoded;
    std::optional<LoopVariable> variable;  // None for a constant, and for an element of an array.
    bool is_read = false;
    bool is_written = false;

    bool is_address() const {
        return decoded.type == ZYDIS_OPERAND_TYPE_MEMORY && decoded.mem.type == ZYDIS_MEMOP_TYPE_AGEN;
    }
    bool is_element() const {
        return decoded.type == ZYDIS_OPERAND_TYPE_MEMORY && !variable && !is_address();
    }
    bool is_constant() const { return decoded.type == ZYDIS_OPERAND_TYPE_IMMEDIATE; }
};

struct LoopStep {
    ZydisMnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;
    std::string_view name;  // Without the v of AVX.
    bool is_branch = false;
    bool sets_flags = false;
    bool is_locked = false;
    Operation operation;
    std::vector<LoopOperand> operands;  // Without the flags, masks and the instruction pointer.
};

struct LoopSteps {
    std::vector<LoopStep> steps;
    std::set<LoopVariable> written;
    std::set<LoopVariable> carried;  // Written, and read before that.
};

// Nothing where an instruction cannot be decoded.
std::optional<LoopSteps> read_loop_steps(std::span<const PlacedCode> turn);

}  // namespace sepia::arch
