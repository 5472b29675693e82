#include "features/processor_trace/decoding/call_follower.h"

namespace sepia::collector::pt {
namespace {

constexpr size_t kDeepestStack = 16384;
constexpr uint64_t kLongestCall = 15;
constexpr uint64_t kSystemCallBytes = 2;

}  // namespace

void CallFollower::begin_turn(TracedCode::Image& image, uint32_t cpu, Nanoseconds time) {
    image_ = &image;
    time_ = std::max(time_, time);
    if (cpu != tally_.cpu || shared_.rows.is_due(tally_, time_)) flush();
    tally_.cpu = cpu;
}

void CallFollower::flush() {
    if (!tally_.entries.empty()) shared_.rows.add(shared_.context.row_of(thread_), tally_);
    tally_.start = time_;
}

void CallFollower::follow(const Step& step, Nanoseconds time) {
    if (step.kind != Step::Kind::ran) time_ = std::max(time_, time);
    if (step.address == 0) return;
    const Place& place = shared_.code.place_at(*image_, step.address, step.instructions, step.is_64_bit);
    if (step.kind == Step::Kind::entered) {
        // It goes on where it was interrupted, or with a system call or just after it.
        const bool resumes = !is_outside_ && last_ != 0 &&
                             (step.address == last_ || (step.address == last_ + kSystemCallBytes &&
                                                        way_ == Way::flow && !place.position.is_entry));
        way_ = resumes ? Way::unknown : Way::from_outside;
        arrive(step.address, place);
        is_outside_ = false;
    } else {
        arrive(step.address, place, step.kind != Step::Kind::left);
        is_outside_ = step.kind == Step::Kind::left;
    }
    last_ = step.address;
    way_ = Way::unknown;
    if (step.kind == Step::Kind::ran) {
        const bool is_kept = place.is_in_region || (stack_.back().is_in_region && !shared_.is_filtered);
        if (is_kept) tally_.add(callers_of(place), place);
        if (is_kept) instructions_ += step.instructions;
        last_ = step.last;
        way_ = step.transfer == Transfer::call   ? Way::call
               : step.transfer == Transfer::back ? Way::back
                                                 : Way::flow;
    }
    time_ = std::max(time_, time);
    if (shared_.rows.is_due(tally_, time_)) flush();
}

void CallFollower::arrive(RuntimeAddress address, const Place& place, bool is_traced) {
    const auto [function, is_entry] = place.position;
    if (way_ == Way::from_outside) {
        come_from_outside(address, place);
    } else if (stack_.empty() || way_ == Way::unknown) {
        // It only goes on.
    } else if (way_ == Way::call) {
        // A call into the middle of its own function only fetches an address, or sets up a retpoline.
        const bool is_inner =
            function != 0 && !is_entry && function == shared_.code.place_at(*image_, last_).position.function;
        if (!is_inner) begin_call(address, last_, is_traced);
    } else if (way_ == Way::back) {
        if (return_to(address)) return;
        if (place.is_trampoline && is_traced) return enter_trampoline(function);
        if (is_entry && is_traced) return replace_call(address, is_traced);
        if (stack_.back().site == 0) {
            end_calls(stack_.size() - 1);
        } else if (!unwind_to(function)) {
            end_calls(0, true);  // It has gone over to another stack.
        }
    } else if (function != stack_.back().function && function != 0) {
        if (is_entry) return replace_call(address, is_traced);
        unwind_to(function);  // By longjmp, or an exception.
    }
    if (stack_.empty() && is_traced) start_in(place);
}

// From code that is not traced, or into a signal's handler or out of it.
void CallFollower::come_from_outside(RuntimeAddress address, const Place& place) {
    const bool is_entry = place.position.is_entry;
    if (!is_entry || (!stack_.empty() && stack_.back().site == address)) {
        if (return_to(address) || unwind_to(place.position.function)) return;
        // A piece of the innermost function that has no symbol to say so.
        if (is_outside_ && !stack_.empty() && stack_.back().is_traced) return;
        return end_calls(0, true);
    }
    // The innermost function has left by a jump, and where that led has returned.
    if (is_outside_ && !stack_.empty() && stack_.back().is_traced) end_calls(stack_.size() - 1, true);
    if (stack_.empty())
        return open({.callers = static_cast<result::StackId>(result::StackRoot::before_trace)}, address,
                    false);
    begin_call(address, last_, true);
    if (is_outside_) stack_.back().site = 0;
}

void CallFollower::start_in(const Place& place) {
    stack_.push_back({.function = place.position.function,
                      .callers = static_cast<result::StackId>(result::StackRoot::before_trace),
                      .is_in_region = place.is_in_region});
}

result::StackId CallFollower::callers_of(const Place& place) const {
    return place.has_no_caller ? static_cast<result::StackId>(result::StackRoot::complete)
                               : stack_.back().callers;
}

void CallFollower::begin_call(RuntimeAddress address, RuntimeAddress site, bool is_traced) {
    const Call& caller = stack_.back();
    // Code that is not traced is known only by where it was entered.
    Place& from =
        caller.is_traced || caller.entry == nullptr ? shared_.code.place_at(*image_, site) : *caller.entry;
    const Call call{
        .site = site,
        .callers = shared_.context.stacks().push(callers_of(from), shared_.code.location_of(from)),
        .is_in_region = caller.is_in_region,
        .is_traced = is_traced};
    const bool is_counted = shared_.is_filtered ? from.is_in_region : caller.is_in_region;
    if (stack_.size() < kDeepestStack) return open(call, address, is_counted);
    end_calls(0, true);
    open({.callers = static_cast<result::StackId>(result::StackRoot::too_deep),
          .is_in_region = call.is_in_region},
         address, is_counted);
}

// A tail call, which returns to where its caller would have.
void CallFollower::replace_call(RuntimeAddress address, bool is_traced) {
    Call call = stack_.back();
    call.is_traced = is_traced;
    const bool is_counted =
        shared_.is_filtered ? shared_.code.place_at(*image_, last_).is_in_region : call.is_in_region;
    end_calls(stack_.size() - 1);
    open(call, address, is_counted);
    // Its return may well be to code that is not traced either.
    if (!is_traced && call.site == 0) end_calls(stack_.size() - 1, true);
}

// It takes the handler's place until the kernel goes back to what was interrupted.
void CallFollower::enter_trampoline(uint32_t function) {
    Call call = stack_.back();
    end_calls(stack_.size() - 1);
    call.function = function;
    call.entry = nullptr;
    stack_.push_back(call);
}

void CallFollower::open(Call call, RuntimeAddress address, bool is_counted) {
    Place& entry = shared_.code.place_at(*image_, address);
    is_counted = entry.is_in_region || (is_counted && (call.is_in_region || shared_.is_filtered));
    call.function = entry.position.function;
    call.is_in_region |= entry.is_in_region;
    call.entry = is_counted ? &entry : nullptr;
    call.start = time_;
    call.instructions_before = instructions_;
    stack_.push_back(call);
    if (is_counted) tally_.add(call.callers, entry);
}

bool CallFollower::return_to(RuntimeAddress address) {
    for (size_t depth = stack_.size(); depth-- > 0;) {
        if (stack_[depth].site == 0 || address - stack_[depth].site > kLongestCall) continue;
        end_calls(depth);
        return true;
    }
    return false;
}

bool CallFollower::unwind_to(uint32_t function) {
    for (size_t depth = stack_.size(); function != 0 && depth-- > 0;) {
        if (stack_[depth].function != function) continue;
        end_calls(depth + 1);
        return true;
    }
    return false;
}

void CallFollower::end_calls(size_t kept, bool is_cut) {
    for (; stack_.size() > kept; stack_.pop_back()) {
        const Call& call = stack_.back();
        if (call.entry == nullptr || call.start == 0) continue;
        shared_.rows.add(features::TracedCall{
            shared_.context.row_of(thread_), shared_.code.location_of(*call.entry), call.start,
            time_ - call.start, instructions_ - call.instructions_before, is_cut});
    }
}

void CallFollower::forget_stack() {
    end_calls(0, true);
    way_ = Way::unknown;
    last_ = 0;
    is_outside_ = false;
}

void CallFollower::lose(Nanoseconds from, Nanoseconds to, features::GapCause cause) {
    forget_stack();
    if (from != 0)
        shared_.rows.add(features::TraceGap{shared_.context.row_of(thread_), from, to - from, cause});
}

void CallFollower::finish() {
    end_calls(0, true);
    flush();
}

}  // namespace sepia::collector::pt
