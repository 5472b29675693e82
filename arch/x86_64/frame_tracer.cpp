#include "arch/x86_64/frame_tracer.h"

#include <map>
#include <set>
#include <utility>

#include "arch/x86_64/symbolic_state.h"

namespace sepia::arch {
namespace {

using StepKind = StackEffect::Kind;

constexpr size_t kWindowBytes = 512;
constexpr size_t kMostEffectsKept = 1 << 16;
// A function is traced from its entry once, but to its return for each address.
constexpr size_t kMostStepsFromEntry = 1 << 17;
constexpr size_t kMostStepsToReturn = 1 << 13;

// Follows all paths through some code, until what is known where they join no longer changes.
class Paths {
public:
    Paths(FrameTracer& code, size_t most_steps) : code_(code), steps_left_(most_steps) {}

    void reach(uint64_t address, const SymbolicState& state) {
        const auto [join, is_new] = joins_.try_emplace(address, state);
        if (is_new || join->second.merge(state)) pending_.insert(address);
    }

    // `visit(address, effect, state)` sees the state before each instruction, and tells whether to go on.
    // False where there is too much to follow.
    template <class Visit>
    bool follow(Visit visit) {
        while (!pending_.empty()) {
            uint64_t address = pending_.extract(pending_.begin()).value();
            SymbolicState state = joins_.at(address);
            for (bool goes_on = true; goes_on;) {
                if (steps_left_ == 0) return false;
                --steps_left_;
                const StackEffect effect = code_.effect_at(address);
                goes_on = visit(address, effect, state) && take(effect, address, state);
            }
        }
        return true;
    }

    InitialMemory memory;

private:
    bool take(const StackEffect& effect, uint64_t& address, SymbolicState& state) {
        if (effect.kind == StepKind::dead_end || effect.kind == StepKind::ret) return false;
        state.apply(effect, memory);
        address += effect.size;
        if (effect.kind == StepKind::jump || effect.kind == StepKind::branch)
            reach(address + effect.amount, state);
        if (effect.kind == StepKind::jump) return false;
        if (effect.kind != StepKind::branch && !joins_.contains(address)) return true;
        reach(address, state);
        return false;
    }

    FrameTracer& code_;
    size_t steps_left_;
    std::map<uint64_t, SymbolicState> joins_;
    std::set<uint64_t> pending_;
};

// Notes that the `index`th saved register is at `slot`, if that is in the frame at `frame_address`.
void note_saved(TracedFrame& frame, size_t index, SymbolicValue slot, SymbolicValue frame_address) {
    const int64_t distance = int64_t{slot.offset} - frame_address.offset;
    if (slot.symbol == frame_address.symbol && distance < 0 && distance >= INT16_MIN) {
        frame.saved[index] = static_cast<int16_t>(distance);
    } else {
        frame.lost |= 1U << kCalleeSaved[index];
    }
}

bool has_frame_record(const TracedFrame& frame) {
    return frame.saved[kFramePointerAmongSaved] == kFrameRecordSlot;
}

bool points_at_frame_record(const TracedFrame& frame) {
    return has_frame_record(frame) && frame.base == rbp && !frame.through &&
           frame.offset == -kFrameRecordSlot;
}

// `state` is in terms of the function's entry.
std::optional<TracedFrame> frame_since_entry(const SymbolicState& state) {
    if (state.has_risen()) return std::nullopt;  // It has popped its return address.
    // A frame pointer goes first, since it stays right where a callee pops its arguments.
    const bool has_frame_pointer = state[rbp] == SymbolicValue{rsp, -kPushedByCall};
    constexpr std::array kBases{rsp, rbp, rbx, r12, r13, r14, r15, rax, rdx, rcx, rsi, rdi, r8, r9, r10, r11};
    const auto* base = std::ranges::find_if(
        kBases, [&](Register name) { return has_frame_pointer ? name == rbp : state[name].symbol == rsp; });
    if (base == kBases.end() || state[*base].offset < INT32_MIN / 2) return std::nullopt;

    TracedFrame frame{.base = *base, .offset = kPushedByCall - state[*base].offset};
    for (size_t index = 0; index < kCalleeSaved.size(); ++index) {
        const SymbolicValue callers{kCalleeSaved[index]};
        const SymbolicValue slot = state.slot_holding(callers);
        if (slot.is_known() || state[kCalleeSaved[index]] != callers)
            note_saved(frame, index, slot, {rsp, kPushedByCall});
    }
    if (points_at_frame_record(frame)) frame.frame_pointer = FramePointerUse::set;
    return frame;
}

// `state` is at a return, which takes its address from `slot`.
std::optional<TracedFrame> frame_before_return(const SymbolicState& state, SymbolicValue slot,
                                               const InitialMemory& memory) {
    const SymbolicValue frame_address = slot.plus(kPushedByCall);
    const SymbolicValue pointer = memory.address_of({frame_address.symbol});
    const uint32_t base = pointer.is_known() ? pointer.symbol : frame_address.symbol;
    if (base >= rip || (slot.symbol == rsp && slot.offset < 0)) return std::nullopt;

    TracedFrame frame{.base = static_cast<uint8_t>(base), .offset = frame_address.offset};
    if (pointer.is_known()) frame.through = pointer.offset;
    for (size_t index = 0; index < kCalleeSaved.size(); ++index) {
        const SymbolicValue value = state[kCalleeSaved[index]];
        if (value != SymbolicValue{kCalleeSaved[index]})
            note_saved(frame, index, memory.address_of(value), frame_address);
    }
    if (has_frame_record(frame))
        frame.frame_pointer = points_at_frame_record(frame) ? FramePointerUse::set : FramePointerUse::saved;
    return frame;
}

void keep_what_agrees(std::optional<TracedFrame>& kept, const std::optional<TracedFrame>& other) {
    if (!kept || !other || kept->base != other->base || kept->through != other->through ||
        kept->offset != other->offset)
        return kept.reset();
    kept->lost |= other->lost;
    for (size_t index = 0; index < kCalleeSaved.size(); ++index) {
        if (kept->saved[index] != other->saved[index]) kept->lost |= 1U << kCalleeSaved[index];
    }
    kept->frame_pointer = std::min(kept->frame_pointer, other->frame_pointer);
}

}  // namespace

StackEffect FrameTracer::effect_at(uint64_t address) {
    if (const auto known = effects_.find(address); known != effects_.end()) return known->second;
    if (effects_.size() == kMostEffectsKept) effects_.clear();
    if (address < window_start_ || address - window_start_ + kLongestInstructionBytes > window_.size())
        window_ = read_(window_start_ = address, kWindowBytes);
    return effects_[address] = decode_stack_effect(std::string_view(window_).substr(address - window_start_));
}

TracedFunction FrameTracer::from_entry(uint64_t entry, uint64_t end) {
    Paths paths(*this, kMostStepsFromEntry);
    const SymbolicValue return_address = paths.memory.word_at({rsp});
    TracedFunction function;
    const auto note = [&](CodePoint point, const SymbolicState& state) {
        const auto frame = frame_since_entry(state);
        const auto [known, is_new] = function.try_emplace(point.key(), frame);
        if (!is_new) keep_what_agrees(known->second, frame);
    };
    bool returns_elsewhere = false;
    paths.reach(entry, {});
    const bool finished = paths.follow([&](uint64_t address, const StackEffect& effect, const auto& state) {
        if (address < entry || address >= end) return false;
        note({address}, state);
        if (effect.kind == StepKind::call) {
            SymbolicState in_call = state;
            in_call.apply(effect, paths.memory);
            note({address + effect.size, true}, in_call);
        } else if (effect.kind == StepKind::ret) {
            const SymbolicValue target = state.top_of_stack(paths.memory);
            returns_elsewhere |= target.is_known() && target != return_address;
        }
        return true;
    });
    if (!finished || returns_elsewhere) function.clear();
    return function;
}

// A call may never return, and what follows it is then other code. So only the paths with the fewest calls
// count. Where one runs on into the next function, it returns by a slot that no caller would leave on top.
std::optional<TracedFrame> FrameTracer::to_return(CodePoint point) {
    Paths paths(*this, kMostStepsToReturn);
    std::vector<std::pair<uint64_t, SymbolicState>> after_calls{{point.address, {}}};
    if (point.is_in_call) after_calls.front().second.apply({StepKind::call}, paths.memory);

    std::optional<TracedFrame> agreed;
    bool has_returned = false;
    const auto visit = [&](uint64_t address, const StackEffect& effect, const SymbolicState& state) {
        if (effect.kind == StepKind::call) {
            after_calls.emplace_back(address + effect.size, state).second.apply(effect, paths.memory);
            return false;
        }
        if (effect.kind != StepKind::ret) return true;
        const SymbolicValue slot = paths.memory.address_of(state.top_of_stack(paths.memory));
        if (slot.is_known() && slot.symbol == state.called_at().symbol &&
            slot.offset <= state.called_at().offset)
            return false;
        const auto frame = frame_before_return(state, slot, paths.memory);
        if (!std::exchange(has_returned, true)) agreed = frame;
        keep_what_agrees(agreed, frame);
        return false;
    };
    while (!has_returned && !after_calls.empty()) {
        for (const auto& [address, state] : std::exchange(after_calls, {})) paths.reach(address, state);
        if (!paths.follow(visit)) return std::nullopt;
    }
    return agreed;
}

}  // namespace sepia::arch
