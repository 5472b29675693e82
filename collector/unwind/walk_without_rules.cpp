// The steps through JIT code, and through assembly and libraries that have no unwind tables.
#include "collector/unwind/walk.h"

namespace sepia::unwind {
namespace {

// HotSpot's interpreter moves its return address down to make room for its locals, so its frame pointer
// leaves the stack pointer of a compiled caller in doubt. It keeps that just below its frame record.
constexpr int32_t kSendersStackPointerSlot = arch::kFrameRecordSlot - 8;

}  // namespace

Walk::Stop Walk::step_to(const std::optional<ManagedCaller>& caller) {
    if (!caller || !moves_outwards(caller->stack_pointer)) {
        const bool is_cut = memory_.missed() && *memory_.missed() >= memory_.start();
        return is_cut ? failure() : StackRoot::no_unwind_info;
    }
    registers_.known = 0;
    if (caller->frame_pointer) registers_.set(abi_.frame_pointer, *caller->frame_pointer);
    registers_.set(abi_.stack_pointer, caller->stack_pointer);
    registers_.set(abi_.instruction_pointer, caller->instruction);
    interrupted_ = caller->is_interrupted;
    return std::nullopt;
}

std::optional<arch::TracedFrame> Walk::traced_frame() {
    if (state_.is_32_bit) return std::nullopt;
    auto frame = rules_.traced_frame_at({instruction(), !interrupted_});
    if (!frame) return frame;
    const bool is_doubtful = frame->base == arch::kStackPointer && stack_pointer() == doubtful_stack_pointer_;
    const bool may_be_set = frame->frame_pointer != arch::FramePointerUse::not_set && frame_pointer();
    if (!may_be_set) return is_doubtful ? std::nullopt : frame;

    const uint64_t by_frame_pointer = *frame_pointer() - arch::kFrameRecordSlot;
    const auto address = address_of(*frame);
    bool is_set = address == by_frame_pointer;
    if (is_doubtful && !is_set) {
        const auto senders = memory_.read(stack_pointer() + kSendersStackPointerSlot, 8);
        is_set = senders && *senders + frame->offset == by_frame_pointer;
    }
    // An interrupted function may be about to set it, or be a stub that is unlike the rest.
    if (is_set || (address && !interrupted_)) rules_.note_frame_pointer(is_set);
    if (!is_doubtful) return frame;
    if (!is_set) return std::nullopt;
    frame->base = arch::kFramePointer;
    frame->offset = -arch::kFrameRecordSlot;
    return frame;
}

std::optional<uint64_t> Walk::address_of(const arch::TracedFrame& frame) {
    if (!registers_.has(frame.base)) return std::nullopt;
    const uint64_t value = registers_.values[frame.base];
    const auto base = frame.through ? memory_.read(value + *frame.through, 8) : value;
    return base ? std::optional(*base + frame.offset) : std::nullopt;
}

Walk::Stop Walk::step_without_rule() {
    const auto frame = traced_frame();
    const auto frame_address = frame ? address_of(*frame) : std::nullopt;
    if (!frame_address || !moves_outwards(*frame_address)) return step_by_frame_pointer();
    const auto return_address = memory_.read(*frame_address + arch::kReturnAddressSlot, 8);
    if (!return_address) return failure();
    if (rules_.call_before(*return_address) == CallSite::none) {
        const bool may_be_set = frame->frame_pointer != arch::FramePointerUse::not_set;
        return may_be_set ? step_by_frame_pointer() : StackRoot::no_unwind_info;
    }
    const Stop stop = leave_frame(*frame_address, frame->saved);
    registers_.known &= ~frame->lost;
    return stop;
}

// Were the frame some caller's, the return address of this function would lie below it. An old one may, too.
bool Walk::has_return_address_below(uint64_t frame) {
    for (uint64_t slot = stack_pointer(); slot < frame; slot += memory_.word_size()) {
        const auto word = memory_.read_word(slot);
        if (!word) return true;
        // HotSpot's adapters leave a copy of the address that was just returned to.
        if (*word != instruction() && rules_.call_before(*word) != CallSite::none) return true;
    }
    return false;
}

// For a function that could not be traced. If it keeps no frame pointer, the register would skip callers.
bool Walk::owns_frame_pointer() {
    const auto frame = frame_pointer();
    if (!frame || *frame < stack_pointer() || *frame - stack_pointer() > kLargestFrameBytes ||
        *frame % memory_.word_size() != 0)
        return false;
    if (rules_.is_seen_to_set_frame_pointers()) {
        // Even such code has stubs and prologues, whose return address is on top of the stack.
        const auto top = interrupted_ ? memory_.read_word(stack_pointer()) : std::nullopt;
        const auto return_address = memory_.read_word(*frame + memory_.word_size());
        if ((!top || rules_.call_before(*top) != CallSite::calls_other_code) &&
            (!return_address || rules_.call_before(*return_address) != CallSite::calls_described_code))
            return true;
    }
    return !has_return_address_below(*frame);
}

Walk::Stop Walk::step_by_frame_pointer() {
    if (!owns_frame_pointer()) return StackRoot::no_unwind_info;
    const uint64_t frame = registers_.values[abi_.frame_pointer];
    const size_t word = memory_.word_size();
    const auto callers_frame = memory_.read_word(frame);
    const auto return_address = memory_.read_word(frame + word);
    if (!callers_frame || !return_address)
        return state_.stack_was_cut ? StackRoot::copy_too_short : StackRoot::no_unwind_info;
    const CallSite site = rules_.call_before(*return_address);
    if (site == CallSite::none) return StackRoot::no_unwind_info;

    if (site == CallSite::unreadable) doubtful_stack_pointer_ = frame + 2 * word;
    registers_.known = 0;
    registers_.set(abi_.frame_pointer, *callers_frame);
    registers_.set(abi_.stack_pointer, frame + 2 * word);
    registers_.set(abi_.instruction_pointer, *return_address);
    interrupted_ = false;
    return std::nullopt;
}

bool Walk::is_at_frame_record(const FrameRule& rule) {
    using Kind = FrameRule::Kind;
    if (rule.kind != Kind::missing) return rule.kind == Kind::simple && rule.keeps_frame_pointer();
    const auto frame = traced_frame();
    if (!frame) return owns_frame_pointer();
    const auto frame_address = address_of(*frame);
    return frame->frame_pointer != arch::FramePointerUse::not_set && frame_address &&
           *frame_address + arch::kFrameRecordSlot == frame_pointer();
}

}  // namespace sepia::unwind
