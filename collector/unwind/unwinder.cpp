#include "collector/unwind/unwinder.h"

#include "collector/unwind/expression.h"

namespace sepia::unwind {
namespace {

using result::StackRoot;
using Kind = FrameRule::Kind;

// An address further than this from the stack pointer is taken to be on another stack.
constexpr uint64_t kLargestFrameBytes = 64 << 20;

Registers initial_registers(const UserState& state) {
    if (!state.is_32_bit) return {state.registers, state.known};
    Registers registers;
    unsigned number = 0;
    for (const arch::Register name : arch::kRegistersOf32Bits) {
        registers.set(number++, state.registers[name] & UINT32_MAX);
    }
    return registers;
}

// A position in a stack, which moves outwards. A step gives nothing, or why it cannot be taken.
class Walk {
public:
    using Stop = std::optional<StackRoot>;

    Walk(const UserState& state, RuleSource& rules)
        : state_(state),
          rules_(rules),
          abi_(state.is_32_bit ? arch::kDwarfNumbers32 : arch::kDwarfNumbers64),
          registers_(initial_registers(state)),
          memory_(state) {}

    RuntimeAddress instruction() const { return registers_.values[abi_.instruction_pointer]; }

    // A return address may lie past the end of its function, so a caller is known by the byte before it.
    RuntimeAddress address() const { return instruction() - (interrupted_ ? 0 : 1); }

    std::optional<uint64_t> frame_pointer() const {
        if (!registers_.has(abi_.frame_pointer)) return std::nullopt;
        return registers_.values[abi_.frame_pointer];
    }

    Stop step(const FrameRule& rule) {
        if (state_.known != arch::kAllRegisters && !frame_pointer() && may_need_frame_pointer(rule))
            find_frame_pointer();
        memory_.forget_miss();
        switch (rule.kind) {
            case Kind::simple:
                return step_simple(rule);
            case Kind::general:
                return step_general(*rule.general);
            case Kind::inferred:
                return interrupted_ ? step_simple(rule) : step_by_frame_pointer();
            case Kind::missing:
                return step_by_frame_pointer();
            case Kind::outermost:
                return StackRoot::complete;
            case Kind::leaves_stack:
                return StackRoot::other_stack;
            case Kind::invalid:
                return StackRoot::bad_unwind_info;
            case Kind::unmapped:
                break;
        }
        return StackRoot::unmapped_code;
    }

    Outcome outcome(StackRoot root) const { return {root, memory_.missed().value_or(0)}; }

    // In a function without unwind info: whether the stack's top is a return address, in which case it has
    // no frame (yet), and the frame pointer is still some caller's.
    bool looks_frameless() {
        if (!interrupted_ || frame_pointer() == stack_pointer()) return false;
        const auto top = memory_.read_word(stack_pointer());
        const CallSite site = top ? rules_.call_before(*top) : CallSite::none;
        return site == CallSite::calls_other_code;
    }

    // Whether a function without unwind info may return to `address`.
    bool may_return_to(RuntimeAddress address) {
        const CallSite site = rules_.call_before(address);
        return site == CallSite::calls_other_code || site == CallSite::unreadable;
    }

private:
    uint64_t stack_pointer() const { return registers_.values[abi_.stack_pointer]; }

    static bool may_need_frame_pointer(const FrameRule& rule) {
        return rule.kind == Kind::simple ? rule.base == arch::kFramePointer
                                         : rule.kind == Kind::general && !rule.general->is_signal_frame;
    }

    // The function's code says where its frame is, and a return address must lie just above. Where that
    // leaves a choice, old return addresses may be lying about, so it takes a call of this very function, or
    // no rival.
    void find_frame_pointer() {
        const auto shape = state_.is_32_bit ? std::nullopt : rules_.frame_shape_at(address());
        if (!shape) return;
        const uint64_t first = stack_pointer() + shape->least;
        std::vector<uint64_t> candidates;
        for (uint64_t frame = first; frame - first <= shape->slack; frame += 8) {
            const auto above = memory_.read(frame + 8, 8);
            if (!above) break;
            if (rules_.call_before(*above) == CallSite::none) continue;
            if (rules_.direct_callee_before(*above) == address() - shape->into_function)
                return registers_.set(arch::kFramePointer, frame);
            candidates.push_back(frame);
        }
        if (candidates.size() == 1 && shape->slack != FrameShape::kAnySlack)
            registers_.set(arch::kFramePointer, candidates.front());
    }

    // Why a value could not be had.
    StackRoot failure() const {
        if (!memory_.missed()) return StackRoot::bad_unwind_info;
        const RuntimeAddress wanted = *memory_.missed();
        if (wanted < memory_.start()) {
            return memory_.start() - wanted <= arch::kRedZoneBytes ? StackRoot::below_stack
                                                                   : StackRoot::other_stack;
        }
        if (left_the_stack_ || wanted - memory_.start() > kLargestFrameBytes) return StackRoot::other_stack;
        return state_.stack_was_cut ? StackRoot::copy_too_short : StackRoot::stack_unreadable;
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
        if (!registers_.has(rule.base))
            return state_.known == arch::kAllRegisters ? StackRoot::bad_unwind_info
                                                       : StackRoot::stack_unreadable;
        const uint64_t frame_address = registers_.values[rule.base] + rule.offset;
        if (!moves_outwards(frame_address)) return StackRoot::bad_unwind_info;
        const auto return_address = memory_.read(frame_address + arch::kReturnAddressSlot, 8);
        if (!return_address) return failure();

        uint32_t known = 1U << arch::kStackPointer | 1U << arch::kInstructionPointer;
        for (size_t index = 0; index < arch::kCalleeSaved.size(); ++index) {
            const arch::Register name = arch::kCalleeSaved[index];
            const uint64_t slot = frame_address + rule.saved[index];
            if (const auto value = rule.saved[index] != 0 ? memory_.read(slot, 8) : std::nullopt) {
                registers_.values[name] = *value;
                known |= 1U << name;
            } else if (rule.saved[index] == 0 || was_popped(slot)) {
                known |= registers_.known & 1U << name;
            }
        }
        registers_.values[arch::kStackPointer] = frame_address;
        registers_.values[arch::kInstructionPointer] = *return_address;
        registers_.known = known;
        interrupted_ = false;
        return std::nullopt;
    }

    std::optional<uint64_t> recover(const RegisterRule& rule, unsigned number, uint64_t frame_address) {
        const auto current = registers_.has(number) ? std::optional(registers_.values[number]) : std::nullopt;
        if (rule.kind == RegisterRule::Kind::undefined) return std::nullopt;
        if (rule.kind == RegisterRule::Kind::unchanged) return current;
        const auto result = evaluate(rule.expression, registers_, memory_, frame_address);
        if (!result || rule.kind == RegisterRule::Kind::value_of) return result;
        const auto saved = memory_.read_word(*result);
        return !saved && number != abi_.instruction_pointer && was_popped(*result) ? current : saved;
    }

    Stop step_general(const GeneralRule& rule) {
        const auto frame_address = evaluate(rule.frame_address, registers_, memory_);
        if (!frame_address) return failure();
        if (!rule.is_signal_frame && !moves_outwards(*frame_address)) return StackRoot::bad_unwind_info;
        const auto return_address =
            recover(rule.registers[rule.return_column], rule.return_column, *frame_address);
        if (!return_address) return failure();

        Registers caller;
        caller.set(abi_.stack_pointer, *frame_address);
        for (unsigned number = 0; number < abi_.instruction_pointer; ++number) {
            if (const auto value = recover(rule.registers[number], number, *frame_address))
                caller.set(number, *value);
        }
        caller.set(abi_.instruction_pointer, *return_address);
        registers_ = caller;
        interrupted_ = rule.is_signal_frame;
        left_the_stack_ |= rule.is_signal_frame && !state_.stack_was_cut && stack_pointer() >= memory_.end();
        return std::nullopt;
    }

    // For JIT code and assembly. Such code may not keep a frame pointer at all, and then following the
    // register would skip callers; hence the checks on what it leads to.
    Stop step_by_frame_pointer() {
        const auto frame = frame_pointer();
        const size_t word = memory_.word_size();
        if (!frame || *frame < stack_pointer() || *frame - stack_pointer() > kLargestFrameBytes ||
            *frame % word != 0 || looks_frameless()) {
            return StackRoot::no_unwind_info;
        }
        const auto callers_frame = memory_.read_word(*frame);
        const auto return_address = memory_.read_word(*frame + word);
        if (!callers_frame || !return_address) {
            return state_.stack_was_cut ? StackRoot::copy_too_short : StackRoot::no_unwind_info;
        }
        if (!may_return_to(*return_address)) return StackRoot::no_unwind_info;

        registers_.known = 0;
        registers_.set(abi_.frame_pointer, *callers_frame);
        registers_.set(abi_.stack_pointer, *frame + 2 * word);
        registers_.set(abi_.instruction_pointer, *return_address);
        interrupted_ = false;
        return std::nullopt;
    }

    const UserState& state_;
    RuleSource& rules_;
    arch::DwarfNumbers abi_;
    Registers registers_;
    StackMemory memory_;
    bool interrupted_ = true;  // Stopped at an instruction, not at a call: the leaf, or under a signal frame.
    bool left_the_stack_ = false;
};

// Whether the frame pointer leads to this function's own return address.
bool keeps_frame_pointer(const FrameRule& rule) {
    return rule.kind == Kind::simple && rule.base == arch::kFramePointer &&
           rule.offset == -arch::kFrameRecordSlot &&
           rule.saved[arch::kFramePointerAmongSaved] == arch::kFrameRecordSlot;
}

// `chain` holds the return addresses of the last frame, which has `rule`, and of those beyond it.
StackRoot follow_chain(Walk& walk, FrameRule rule, std::span<const RuntimeAddress> chain, RuleSource& rules,
                       std::vector<RuntimeAddress>& frames) {
    for (const RuntimeAddress return_address : chain) {
        const bool described = rule.kind != Kind::missing && rule.kind != Kind::inferred;
        if (described ? !keeps_frame_pointer(rule) : !walk.may_return_to(return_address)) {
            return StackRoot::no_frame_pointer;
        }
        rule = rules.rule_at(return_address - 1);
        if (rule.kind == Kind::unmapped) return StackRoot::no_frame_pointer;
        frames.push_back(return_address - 1);
        if (rule.kind == Kind::outermost) return StackRoot::complete;
    }
    return chain.size() >= kLongChain ? StackRoot::too_deep : StackRoot::no_frame_pointer;
}

// Walks until `takes_over(rule)` gives a root, or a step cannot be taken.
template <class TakesOver>
Outcome walk_outwards(Walk& walk, RuleSource& rules, std::vector<RuntimeAddress>& frames,
                      TakesOver takes_over) {
    frames.clear();
    while (frames.size() < kMostFrames) {
        const FrameRule rule = rules.rule_at(walk.address());
        if (rule.kind == Kind::unmapped && !frames.empty()) return {StackRoot::unmapped_code};
        // Nothing calls a signal's trampoline: a handler returns to its first byte.
        const bool is_trampoline = rule.general != nullptr && rule.general->is_signal_frame;
        frames.push_back(is_trampoline ? walk.instruction() : walk.address());
        if (const Walk::Stop stop = takes_over(rule)) return {*stop};
        if (const Walk::Stop stop = walk.step(rule)) return walk.outcome(*stop);
    }
    return {StackRoot::too_deep};
}

}  // namespace

Outcome unwind(const UserState& state, RuleSource& rules, std::vector<RuntimeAddress>& frames) {
    Walk walk(state, rules);
    return walk_outwards(walk, rules, frames, [](const FrameRule&) { return Walk::Stop(); });
}

Outcome unwind_with_chain(const UserState& state, std::span<const RuntimeAddress> chain, RuleSource& rules,
                          std::vector<RuntimeAddress>& frames) {
    Walk walk(state, rules);
    const auto chain_start = walk.frame_pointer();
    const Outcome outcome = walk_outwards(walk, rules, frames, [&](const FrameRule& rule) -> Walk::Stop {
        const bool has_frame =
            keeps_frame_pointer(rule) || (rule.kind == Kind::missing && !walk.looks_frameless());
        if (!has_frame || chain.empty() || walk.frame_pointer() != chain_start) return std::nullopt;
        return follow_chain(walk, rule, chain.subspan(1), rules, frames);
    });
    return outcome.root == StackRoot::copy_too_short ? Outcome{StackRoot::no_frame_pointer} : outcome;
}

}  // namespace sepia::unwind
