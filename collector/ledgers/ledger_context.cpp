#include "collector/ledgers/ledger_context.h"

#include "arch/address_space.h"
#include "collector/unwind/unwinder.h"

namespace sepia::collector {
namespace {

constexpr size_t kUsualFrames = 16;
// For a thread whose registers are still those of the program that it has left.
constexpr std::string_view kInExec = "[exec]";
// For one with no registers: it is exiting, or is a worker of the kernel's within the process.
constexpr std::string_view kNoUserSide = "[no user code]";

}  // namespace

void KeptStack::remove_frames_in(RuntimeAddress start, uint64_t bytes) {
    const auto is_shims = [=](RuntimeAddress address) { return address - start < bytes; };
    if (std::ranges::all_of(frames, is_shims)) return;
    for (ScriptFrame& script : scripts) {
        const auto inner = std::span(frames).first(std::min<size_t>(script.runs_in, frames.size()));
        script.runs_in -= std::ranges::count_if(inner, is_shims);
    }
    std::erase_if(frames, is_shims);
}

LedgerContext::LedgerContext(Stages& stages, std::span<const OpenLedger> ledgers) : stages_(stages) {
    for (const OpenLedger open : ledgers) ledgers_.push_back(open(*this));
}

std::optional<result::ThreadId> LedgerContext::row_if_known(TaskId task) {
    TrackedThread* known = stages_.tasks.known_thread(task.pid, task.tid);
    return known != nullptr ? std::optional(stages_.threads.row_of(*known)) : std::nullopt;
}

const std::string* LedgerContext::name_if_known(TaskId task) {
    const TrackedThread* known = stages_.tasks.known_thread(task.pid, task.tid);
    return known != nullptr ? &known->name : nullptr;
}

result::ProcessId LedgerContext::process_row_of(TaskId task) {
    row_of(task);
    return thread(task).process->row.value_or(0);
}

KeptStack LedgerContext::unwind(TaskId task, const unwind::UserState& state) {
    KeptStack stack;
    stack.frames.reserve(kUsualFrames);
    stack.frames.push_back(state.instruction_pointer());
    if (state.instruction_pointer() == 0) stack.root = result::StackRoot::kernel_only;
    if (state.instruction_pointer() == 0 || stages_.settings.stacks == result::StackMode::none) return stack;
    TrackedProcess& process = *thread(task).process;
    std::vector<RuntimeAddress> stack_pointers;
    const bool is_managed =
        stages_.settings.stacks == result::StackMode::full && stages_.managed.begin(process, os::now());
    stack.root = process.in_exec && process.code.find(state.instruction_pointer()) == nullptr
                     ? result::StackRoot::kernel_only
                     : unwind::unwind(state, process.code, stack.frames, {},
                                      state.python.empty() ? nullptr : &stack_pointers)
                           .root;
    if (!stack_pointers.empty()) {
        const auto scripts = stages_.python.merge(thread(task), state.python,
                                                  {.root = stack.root, .user = stack.frames}, stack_pointers);
        stack.scripts.assign(scripts.begin(), scripts.end());
    }
    if (is_managed) {
        const auto scripts = stages_.managed.end(process, stack.frames, stack.scripts);
        stack.scripts.assign(scripts.begin(), scripts.end());
    }
    return stack;
}

bool LedgerContext::is_in_scope(TaskId task, const KeptStack& stack) {
    return !stages_.regions.is_active() ||
           stages_.regions.holds_any(thread(task).process->code, stack.frames, stack.scripts);
}

result::Sample LedgerContext::sample_at(TaskId task, const KeptStack& stack) {
    const result::ThreadId row = row_of(task);
    if (stack.root == result::StackRoot::kernel_only) {
        return {.thread = row,
                .callers = static_cast<result::StackId>(stack.root),
                .leaf = stages_.stacks.location_of(
                    stages_.frames.synthetic(stack.frames.front() == 0 ? kNoUserSide : kInExec)),
                .labels = labels_of(task.tid)};
    }
    const auto [callers, leaf] = stages_.stacks.intern(
        thread(task),
        {.root = stack.root, .leaf = stack.frames.front(), .user = stack.frames, .scripts = stack.scripts});
    return {.thread = row, .callers = callers, .leaf = leaf, .labels = labels_of(task.tid)};
}

result::Sample LedgerContext::sample_at(TaskId task, std::string_view stand_in) {
    return {.thread = row_of(task),
            .callers = static_cast<result::StackId>(result::StackRoot::not_collected),
            .leaf = stages_.stacks.location_of(stages_.frames.synthetic(stand_in))};
}

result::LocationId LedgerContext::location_at(TaskId task, RuntimeAddress address) {
    return stages_.stacks.location_of(arch::is_kernel_address(address)
                                          ? stages_.frames.kernel(address)
                                          : stages_.frames.user(*thread(task).process, address));
}

const std::string* LedgerContext::variable_at(TaskId task, RuntimeAddress address) {
    return stages_.variables.find(thread(task).process->code, address);
}

}  // namespace sepia::collector
