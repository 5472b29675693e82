// One decoded instruction, of any architecture.
#pragma once

#include <cstdint>
#include <optional>

namespace sepia::arch {

enum class Flow : uint8_t { next, call, branch, jump, stop };  // A branch is conditional; `ret` stops.

struct MachineInstruction {
    uint64_t address = 0;
    uint8_t size = 1;
    Flow flow = Flow::next;
    bool is_padding = false;
    std::optional<uint64_t> target;  // Of a direct call or jump.
    std::optional<uint64_t> slot;    // The fixed address from which an indirect one takes its target.
};

}  // namespace sepia::arch
