#include "features/processor_trace/decoding/task_history.h"

namespace sepia::collector::pt {
namespace {

bool replaces_file(const MappingRecord& added, const AddressSpace& code) {
    return std::ranges::any_of(code.mappings(), [&added](const Mapping& old) {
        return old.start < added.start + added.length && added.start < old.end &&
               old.module->source().kind != result::ModuleKind::jit;
    });
}

}  // namespace

void TaskHistory::see(const TaskRecord& record, Ending ending) {
    if (std::holds_alternative<PauseRecord>(record.change)) pause_edges_.insert(record.time);
    process_of_thread_[record.tid] = record.pid;
    TrackedThread* thread = context_.tracked_if_known({record.pid, record.tid});
    if (thread == nullptr) return;
    if (ending.thread || ending.program) former_threads_[record.tid].emplace(record.time, *thread);
    const auto* mapping = std::get_if<MappingRecord>(&record.change);
    if (mapping == nullptr || !replaces_file(*mapping, thread->process->code)) return;
    former_code_[thread->process.get()].emplace(record.time, thread->process->code);
    kept_.push_back(thread->process);
}

TrackedThread& TaskHistory::thread_at(TaskId task, Nanoseconds time) {
    if (task.pid == 0) task.pid = process_of_thread_.try_emplace(task.tid, task.tid).first->second;
    ByEnd<TrackedThread>& former = former_threads_[task.tid];
    if (const auto then = former.lower_bound(time); then != former.end()) return then->second;
    const TrackedThread* living = context_.tracked_if_known(task);
    if (!former.empty() && (living == nullptr || living->exited)) return former.rbegin()->second;
    return former.emplace(UINT64_MAX, context_.tracked(task))->second;
}

AddressSpace& TaskHistory::code_at(TrackedProcess& process, Nanoseconds time) {
    const auto former = former_code_.find(&process);
    if (former == former_code_.end()) return process.code;
    const auto then = former->second.lower_bound(time);
    return then != former->second.end() ? then->second : process.code;
}

}  // namespace sepia::collector::pt
