// Splits x86 code into instructions, and says where each leads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::symbols {

enum class Flow : uint8_t { next, call, branch, jump, stop };  // A branch is conditional; `ret` stops.

struct MachineInstruction {
    uint64_t address = 0;
    uint8_t size = 1;
    Flow flow = Flow::next;
    bool is_padding = false;
    std::optional<uint64_t> target;  // Of a direct call or jump.
    std::optional<uint64_t> slot;    // The fixed address from which an indirect one takes its target.
};

// They cover all of `code`. A byte that starts no instruction stands alone.
std::vector<MachineInstruction> decode_instructions(std::string_view code, uint64_t start, bool is_64_bit);

// The one that `code` starts with, in Intel's syntax; else "(bad)".
std::string instruction_text(std::string_view code, uint64_t address, bool is_64_bit);

}  // namespace sepia::symbols
