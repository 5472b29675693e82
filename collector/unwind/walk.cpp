#include "collector/unwind/walk.h"

#include "collector/unwind/expression.h"

namespace sepia::unwind {
namespace {

Registers initial_registers(const UserState& state) {
    if (!state.is_32_bit) return {state.registers, state.known};
    Registers registers;
    unsigned number = 0;
    for (const arch::Register name : arch::kRegistersOf32Bits) {
        registers.set(number++, state.registers[name] & UINT32_MAX);
    }
    return registers;
}

}  // namespace

Walk::Walk(const UserState& state, RuleSource& rules)
    : state_(state),
      rules_(rules),
      managed_(state.is_32_bit ? nullptr : rules.managed_frames()),
      abi_(state.is_32_bit ? arch::kDwarfNumbers32 : arch::kDwarfNumbers64),
      registers_(initial_registers(state)),
      memory_(state) {}

// The function's code says where its frame is, and a return address must lie just above. Where that
// leaves a choice, old return addresses may be lying about, so it takes a call of this very function, or
// no rival.
void Walk::find_frame_pointer() {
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

// Assembly may keep its frame's address in a scratch register, across calls to routines that it knows to
// leave that alone, as OpenSSL's AES-GCM does. Simple steps have not changed its value either.
bool Walk::was_left_alone(const FrameRule& rule) {
    if (arch::is_callee_saved(rule.base, true) || (state_.known >> rule.base & 1) == 0) return false;
    const uint64_t frame_address = registers_.values[rule.base] + rule.offset;
    const auto return_address = memory_.read(frame_address + arch::kReturnAddressSlot, 8);
    return return_address && rules_.call_before(*return_address) != CallSite::none;
}

Walk::StackRoot Walk::failure() const {
    if (!memory_.missed()) return StackRoot::bad_unwind_info;
    const RuntimeAddress wanted = *memory_.missed();
    if (wanted < memory_.start()) {
        return memory_.start() - wanted <= arch::kRedZoneBytes ? StackRoot::below_stack
                                                               : StackRoot::other_stack;
    }
    if (left_the_stack_ || wanted - memory_.start() > kLargestFrameBytes) return StackRoot::other_stack;
    return state_.stack_was_cut ? StackRoot::copy_too_short : StackRoot::stack_unreadable;
}

std::optional<uint64_t> Walk::recover(const RegisterRule& rule, unsigned number, uint64_t frame_address) {
    const auto current = registers_.has(number) ? std::optional(registers_.values[number]) : std::nullopt;
    if (rule.kind == RegisterRule::Kind::undefined) return std::nullopt;
    if (rule.kind == RegisterRule::Kind::unchanged) return current;
    const auto result = evaluate(rule.expression, registers_, memory_, frame_address);
    if (!result || rule.kind == RegisterRule::Kind::value_of) return result;
    const auto saved = memory_.read_word(*result);
    return !saved && number != abi_.instruction_pointer && was_popped(*result) ? current : saved;
}

Walk::Stop Walk::step_general(const GeneralRule& rule) {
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

std::span<const RuntimeAddress> Walk::rest_of(std::span<const RuntimeAddress> chain) {
    if (state_.is_32_bit || !frame_pointer()) return {};
    uint64_t frame = state_.registers[arch::kFramePointer];
    for (size_t index = 1; index < chain.size(); ++index) {
        if (frame == frame_pointer()) return chain.subspan(index);
        const auto next = memory_.read_word(frame);
        if (!next || memory_.read_word(frame + memory_.word_size()) != chain[index]) break;
        frame = *next;
    }
    return {};
}

}  // namespace sepia::unwind
