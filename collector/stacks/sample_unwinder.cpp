#include "collector/stacks/sample_unwinder.h"

#include "collector/tracking/live_process.h"
#include "collector/unwind/recorded_chain.h"

namespace sepia::collector {
namespace {

using result::StackRoot;

// A system call that finds no stack has taken the process's memory away: it is an exec or an exit.
bool has_lost_its_memory(const unwind::UserState& user, const TrackedThread& thread) {
    return user.stack.empty() && (thread.exited || arch::shows_system_call(user.registers));
}

}  // namespace

// For a sample without registers.
StackRoot SampleUnwinder::follow_chain(const SampleRecord& record, TrackedProcess& process) {
    const SampleStacks& stacks = *record.stacks;
    user_frames_.clear();
    if (stacks.chain_origin == ChainOrigin::left_out) return StackRoot::not_collected;
    if (stacks.user_chain.empty())
        return record.in_kernel ? StackRoot::kernel_only : StackRoot::stack_unreadable;
    if (record.in_kernel && process.in_exec && process.code.find(stacks.user_chain.front()) == nullptr)
        return StackRoot::kernel_only;
    process.in_exec = false;
    return unwind::follow_recorded_chain(
        stacks.user_chain, stacks.chain_origin == ChainOrigin::frame_pointers, process.code, user_frames_);
}

void SampleUnwinder::ease_next_copy(const SampleRecord& record, TrackedThread& thread,
                                    RuntimeAddress wanted) const {
    const unwind::UserState& user = record.stacks->user;
    const RuntimeAddress copy_end = user.stack_start + user.stack.size();
    if (stack_copy_bytes_ == 0 || user.stack.empty() || copy_end == thread.last_unreadable_page) return;
    thread.last_unreadable_page = copy_end;
    live::make_stack_copyable(thread.tid, copy_end,
                              std::min(wanted + 1, user.stack_start + stack_copy_bytes_));
}

void SampleUnwinder::find_callers(const SampleRecord& record, TrackedThread& thread, const Unwound* unwound,
                                  CallStack& stack) {
    TrackedProcess& process = *thread.process;
    stack.kernel = record.stacks->kernel_chain;
    if (!record.stacks->has_user_state) {
        stack.root = follow_chain(record, process);
        stack.user = user_frames_;
        return;
    }

    const unwind::UserState& user = record.stacks->user;
    if (record.in_kernel && (has_lost_its_memory(user, thread) ||
                             (process.in_exec && process.code.find(user.instruction_pointer()) == nullptr))) {
        stack.root = StackRoot::kernel_only;
        return;
    }
    process.in_exec = false;
    process.code.set_time(record.time);

    auto* pointers = user.python.empty() ? nullptr : &stack_pointers_;
    const unwind::Outcome outcome =
        unwound != nullptr ? unwound->outcome
        : mode_ == result::StackMode::full
            ? unwind::unwind(user, process.code, user_frames_, record.stacks->user_chain, pointers)
            : unwind::unwind_with_chain(user, record.stacks->user_chain, process.code, user_frames_,
                                        pointers);
    stack.root = outcome.root;
    stack.user = unwound != nullptr ? unwound->frames : user_frames_;
    stack.known = unwound != nullptr ? &unwound->known : nullptr;
    if (outcome.root == StackRoot::stack_unreadable) ease_next_copy(record, thread, outcome.wanted);
}

}  // namespace sepia::collector
