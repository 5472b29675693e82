#include "arch/x86_64/managed_frames.h"

#include "arch/x86_64/stack_effect.h"

namespace sepia::arch {
namespace {

constexpr int kMostEdgeInstructions = 24;

// Shows `visit` each instruction, as if no branch were taken, for as long as it returns true.
template <class Visit>
void run_straight(std::string_view code, Visit visit) {
    for (int count = 0; count < kMostEdgeInstructions; ++count) {
        const StackEffect effect = decode_stack_effect(code);
        if (effect.kind == StackEffect::Kind::dead_end || !visit(effect)) return;
        code.remove_prefix(effect.size);
    }
}

bool leaves_frame_alone(const StackEffect& effect) {
    using enum StackEffect::Kind;
    if (effect.kind == move || effect.kind == load) return effect.to != rsp && effect.to != rbp;
    if (effect.kind == other) return (effect.overwritten & (1U << rsp | 1U << rbp)) == 0;
    return effect.kind == store || effect.kind == branch;
}

}  // namespace

std::optional<FrameExtent> extent_in_epilogue(std::string_view code) {
    FrameExtent extent{kPushedByCall};
    bool returns = false;
    run_straight(code, [&](const StackEffect& effect) {
        returns = effect.kind == StackEffect::Kind::ret;
        if (effect.kind != StackEffect::Kind::pop || effect.to != rbp || extent.has_saved_frame_pointer)
            return leaves_frame_alone(effect);
        extent = {-kFrameRecordSlot, true};
        return true;
    });
    return returns ? std::optional(extent) : std::nullopt;
}

FrameExtent extent_in_prologue(std::string_view code, uint32_t frame_bytes) {
    int64_t bytes = frame_bytes;
    bool is_saved = true;
    run_straight(code, [&](const StackEffect& effect) {
        using enum StackEffect::Kind;
        if (effect.kind == push) bytes -= kPushedByCall;
        if (effect.kind == move && effect.to == rsp && effect.from == rsp) bytes += effect.amount;
        if ((effect.kind == push || effect.kind == store) && effect.from == rbp) is_saved = false;
        return true;
    });
    if (bytes <= kPushedByCall || bytes > frame_bytes) return {kPushedByCall};
    return {static_cast<uint32_t>(bytes), is_saved};
}

std::optional<FrameExtent> extent_before_frame_pointer(std::string_view code) {
    FrameExtent extent{-kFrameRecordSlot, true};
    bool sets_it = false;
    run_straight(code, [&](const StackEffect& effect) {
        using enum StackEffect::Kind;
        sets_it = effect.kind == move && effect.to == rbp && effect.from == rsp && effect.amount == 0;
        if (effect.kind != push || effect.from != rbp) return leaves_frame_alone(effect);
        extent = {kPushedByCall};
        return true;
    });
    return sets_it ? std::optional(extent) : std::nullopt;
}

uint32_t bytes_popped_first(std::string_view code) {
    uint32_t bytes = 0;
    run_straight(code, [&](const StackEffect& effect) {
        if (effect.kind == StackEffect::Kind::pop) bytes += sizeof(uint64_t);
        return effect.kind == StackEffect::Kind::pop;
    });
    return bytes;
}

bool may_have_made_frame(std::string_view code) {
    bool may_have = false;
    run_straight(code, [&](const StackEffect& effect) {
        may_have = effect.kind != StackEffect::Kind::jump && !leaves_frame_alone(effect);
        return !may_have;
    });
    return may_have;
}

}  // namespace sepia::arch
