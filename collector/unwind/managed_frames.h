// How a language runtime that knows its own frames takes part in unwinding.
#pragma once

#include "collector/unwind/frame_state.h"

namespace sepia::unwind {

// A frame whose code has no unwind entry.
struct ManagedFrame {
    const Registers& registers;
    StackMemory& stack;
    bool is_interrupted = false;  // Else it is in a call.
    uint32_t index = 0;           // Among the sample's frames.

    RuntimeAddress instruction() const { return registers.values[arch::kInstructionPointer]; }
    RuntimeAddress stack_pointer() const { return registers.values[arch::kStackPointer]; }
    std::optional<uint64_t> value_of(arch::Register name) const {
        return registers.has(name) ? std::optional(registers.values[name]) : std::nullopt;
    }
};

struct ManagedCaller {
    RuntimeAddress instruction = 0;
    RuntimeAddress stack_pointer = 0;
    std::optional<uint64_t> frame_pointer;
    bool is_interrupted = false;
};

struct ManagedStep {
    bool is_known = false;                // Else the frame is unwound like any other.
    std::optional<ManagedCaller> caller;  // Nothing where the stack ends here.
};

class ManagedFrames {
public:
    virtual ~ManagedFrames() = default;
    virtual ManagedStep step(const ManagedFrame& frame) = 0;
};

}  // namespace sepia::unwind
