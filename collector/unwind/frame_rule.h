// How to get from a frame to its caller's, at one instruction.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "arch/calling_convention.h"
#include "arch/frame_shape.h"
#include "arch/frame_tracer.h"
#include "collector/unwind/user_state.h"

namespace sepia::unwind {

using arch::FrameShape;

// One operation of a DWARF expression, decoded.
struct Operation {
    uint8_t code = 0;
    uint64_t first = 0;
    uint64_t second = 0;
    uint64_t offset = 0;  // In the encoded expression, which is what branches count in.
};

using Expression = std::vector<Operation>;

struct RegisterRule {
    enum class Kind : uint8_t { unchanged, undefined, saved_at, value_of };

    Kind kind = Kind::undefined;
    Expression expression;
};

// For PLT stubs, realigned stacks, signal frames and 32-bit code.
struct GeneralRule {
    Expression frame_address;
    std::array<RegisterRule, arch::kRegisterCount> registers;  // By the file's own DWARF numbers.
    uint8_t return_column = arch::kInstructionPointer;
    bool is_signal_frame = false;
};

struct FrameRule {
    enum class Kind : uint8_t {
        unmapped,
        missing,    // No unwind entry covers the address.
        invalid,    // One does, but it cannot be decoded.
        outermost,  // There is no caller.
        simple,     // The frame address is `base` + `offset`, and the return address is in its usual slot.
        inferred,   // As simple, but read off the instruction. So it holds only where a thread was
                    // interrupted.
        general,
        leaves_stack,  // Its callers are on another stack.
        // Likewise, but the frame pointer leads there: to its own frame, or else to its caller's.
        links_stacks,
    };

    Kind kind = Kind::unmapped;
    arch::Register base = arch::kStackPointer;
    int32_t offset = 0;
    std::array<int16_t, arch::kCalleeSaved.size()> saved{};  // From the frame address; 0 for unchanged.
    bool sets_frame_pointer = false;                         // Though `base` is another register.
    bool is_returned_to = false;  // The next address is a return address, but no call put it there.
    const GeneralRule* general = nullptr;

    // Whether the frame pointer leads to this function's own return address.
    bool keeps_frame_pointer() const {
        return sets_frame_pointer ||
               (kind == Kind::simple && base == arch::kFramePointer && offset == -arch::kFrameRecordSlot &&
                saved[arch::kFramePointerAmongSaved] == arch::kFrameRecordSlot);
    }

    // Nothing calls a signal's trampoline, or the end of a fiber: a function returns to its first byte.
    bool is_trampoline() const { return is_returned_to || (general != nullptr && general->is_signal_frame); }
};

// A frame that stands for callers which a chain of frame pointers passed over. No code is mapped there.
inline constexpr RuntimeAddress kSkippedCallers = 0;

// What precedes an address that might be a return address.
enum class CallSite : uint8_t {
    none,
    unreadable,            // JIT code, or a file that could not be opened.
    calls_described_code,  // A direct call to a function that has an unwind entry.
    calls_other_code,
};

class ManagedFrames;

// What the unwinder may ask about a process's code.
class RuleSource {
public:
    virtual ~RuleSource() = default;
    virtual FrameRule rule_at(RuntimeAddress address) = 0;
    virtual CallSite call_before(RuntimeAddress address) = 0;

    // The runtime that has the first word on code without rules, or null.
    virtual ManagedFrames* managed_frames() { return nullptr; }

    // For code without rules: its frame, where its instructions tell.
    virtual std::optional<arch::TracedFrame> traced_frame_at(arch::CodePoint /*point*/) {
        return std::nullopt;
    }

    // Of such code in this process: that one traced frame has, or has not, set the frame pointer that it
    // saved; and whether that is the habit, which is what speaks for the frames that cannot be traced.
    virtual void note_frame_pointer(bool /*is_set*/) {}
    virtual bool is_seen_to_set_frame_pointers() { return false; }

    // These two are asked only where the frame pointer's register is not known.
    virtual std::optional<FrameShape> frame_shape_at(RuntimeAddress /*address*/) { return std::nullopt; }
    virtual std::optional<RuntimeAddress> direct_callee_before(RuntimeAddress /*address*/) {
        return std::nullopt;
    }
};

}  // namespace sepia::unwind
