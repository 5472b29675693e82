// A position in a stack, which moves outwards. The steps that nearly every frame takes are here, to be
// inlined.
#pragma once

#include "collector/unwind/managed_frames.h"
#include "collector/unwind/unwinder.h"

namespace sepia::unwind {

class Walk {
public:
    using StackRoot = result::StackRoot;
    // A step gives nothing, or why it cannot be taken.
    using Stop = std::optional<StackRoot>;

    Walk(const UserState& state, RuleSource& rules);

    RuntimeAddress instruction() const { return registers_.values[abi_.instruction_pointer]; }

    // A return address may lie past the end of its function, so a caller is known by the byte before it.
    RuntimeAddress address() const { return instruction() - (interrupted_ ? 0 : 1); }

    uint64_t stack_pointer() const { return registers_.values[abi_.stack_pointer]; }

    std::optional<uint64_t> frame_pointer() const {
        if (!registers_.has(abi_.frame_pointer)) return std::nullopt;
        return registers_.values[abi_.frame_pointer];
    }

    Stop step(const FrameRule& rule) {
        using Kind = FrameRule::Kind;
        if (state_.known != arch::kAllRegisters && !frame_pointer() && may_need_frame_pointer(rule))
            find_frame_pointer();
        memory_.forget_miss();
        ++steps_;
        if (managed_ != nullptr && (rule.kind == Kind::missing || rule.kind == Kind::inferred)) {
            const ManagedStep step = managed_->step({registers_, memory_, interrupted_, steps_ - 1});
            if (step.is_known) return step_to(step.caller);
        }
        switch (rule.kind) {
            case Kind::simple:
                return step_simple(rule);
            case Kind::general:
                return step_general(*rule.general);
            case Kind::inferred:
                return interrupted_ ? step_simple(rule) : step_without_rule();
            case Kind::missing:
                return step_without_rule();
            case Kind::outermost:
                return StackRoot::complete;
            case Kind::leaves_stack:
            case Kind::links_stacks:
                return StackRoot::other_stack;
            case Kind::invalid:
                return StackRoot::bad_unwind_info;
            case Kind::unmapped:
                break;
        }
        return StackRoot::unmapped_code;
    }

    Outcome outcome(StackRoot root) const { return {root, memory_.missed().value_or(0)}; }

    // Whether the frame pointer is known to lead to this very function's return address.
    bool is_at_frame_record(const FrameRule& rule);

    // What is left of `chain`, which the frame pointers gave at the sample, from the present one on. Empty
    // where the chain did not come this way.
    std::span<const RuntimeAddress> rest_of(std::span<const RuntimeAddress> chain);

private:
    // An address further than this from the stack pointer is taken to be on another stack.
    static constexpr uint64_t kLargestFrameBytes = 64 << 20;

    static bool may_need_frame_pointer(const FrameRule& rule) {
        return rule.kind == FrameRule::Kind::simple
                   ? rule.base == arch::kFramePointer
                   : rule.kind == FrameRule::Kind::general && !rule.general->is_signal_frame;
    }

    // Each call pushes something. Only an interrupted function can hold its return address in a register.
    bool moves_outwards(uint64_t frame_address) const {
        return frame_address > stack_pointer() || (interrupted_ && frame_address == stack_pointer());
    }

    // GCC's tables still name a register's slot after the epilogue has popped it. That slot is then below
    // the stack pointer, where perf copies nothing, and the register is right as it stands.
    bool was_popped(RuntimeAddress slot) const {
        return interrupted_ && slot < stack_pointer() && stack_pointer() - slot <= arch::kRedZoneBytes;
    }

    Stop step_simple(const FrameRule& rule) {
        if (state_.is_32_bit) return StackRoot::bad_unwind_info;
        if (!registers_.has(rule.base) && !was_left_alone(rule))
            return state_.known == arch::kAllRegisters ? StackRoot::bad_unwind_info
                                                       : StackRoot::stack_unreadable;
        return leave_frame(registers_.values[rule.base] + rule.offset, rule.saved);
    }

    Stop leave_frame(uint64_t frame_address, const decltype(FrameRule::saved)& saved) {
        if (!moves_outwards(frame_address)) return StackRoot::bad_unwind_info;
        const auto return_address = memory_.read(frame_address + arch::kReturnAddressSlot, 8);
        if (!return_address) return failure();

        uint32_t known = 1U << arch::kStackPointer | 1U << arch::kInstructionPointer;
        for (size_t index = 0; index < arch::kCalleeSaved.size(); ++index) {
            const arch::Register name = arch::kCalleeSaved[index];
            const uint64_t slot = frame_address + saved[index];
            if (const auto value = saved[index] != 0 ? memory_.read(slot, 8) : std::nullopt) {
                registers_.values[name] = *value;
                known |= 1U << name;
            } else if (saved[index] == 0 || was_popped(slot)) {
                known |= registers_.known & 1U << name;
            }
        }
        registers_.values[arch::kStackPointer] = frame_address;
        registers_.values[arch::kInstructionPointer] = *return_address;
        registers_.known = known;
        interrupted_ = false;
        return std::nullopt;
    }

    void find_frame_pointer();
    bool was_left_alone(const FrameRule& rule);
    StackRoot failure() const;  // Why a value could not be had.
    std::optional<uint64_t> recover(const RegisterRule& rule, unsigned number, uint64_t frame_address);
    Stop step_general(const GeneralRule& rule);

    // These are in walk_without_rules.cpp.
    Stop step_to(const std::optional<ManagedCaller>& caller);
    Stop step_without_rule();
    std::optional<arch::TracedFrame> traced_frame();
    std::optional<uint64_t> address_of(const arch::TracedFrame& frame);
    bool owns_frame_pointer();
    bool has_return_address_below(uint64_t frame);
    Stop step_by_frame_pointer();

    const UserState& state_;
    RuleSource& rules_;
    ManagedFrames* managed_;
    uint32_t steps_ = 0;
    arch::DwarfNumbers abi_;
    Registers registers_;
    StackMemory memory_;
    bool interrupted_ = true;  // Stopped at an instruction, not at a call: the leaf, or under a signal frame.
    bool left_the_stack_ = false;
    uint64_t doubtful_stack_pointer_ = 0;
};

}  // namespace sepia::unwind
