#include "collector/tables/thread_rows.h"

namespace sepia::collector {

void ThreadRows::apply(const TaskRecord& record) {
    const auto* annotation = std::get_if<AnnotationRecord>(&record.change);
    const bool renames = std::holds_alternative<NameRecord>(record.change) ||
                         (annotation != nullptr && annotation->kind == AnnotationRecord::Kind::thread_name);
    if (!renames) return;
    if (TrackedThread* thread = tasks_.known_thread(record.pid, record.tid); thread && thread->row)
        write(*thread);
}

void ThreadRows::start_afresh() {
    tasks_.forget_rows();
    next_process_ = next_thread_ = 0;
}

result::ThreadId ThreadRows::write(TrackedThread& thread) {
    TrackedProcess& process = *thread.process;
    if (!process.row || thread.tid == process.pid) {
        if (!process.row) {
            process.cgroup = tasks_.cgroup_of(thread);
            process.row = next_process_++;
        }
        output_.rows.put(*process.row, result::Process{process.pid, process.name, process.cgroup});
    }
    if (!thread.row) thread.row = next_thread_++;
    const std::string* given_name = tasks_.announced().name_of(thread.tid);
    output_.rows.put(*thread.row, result::Thread{*process.row, thread.tid,
                                                 given_name != nullptr ? *given_name : thread.name});
    return *thread.row;
}

}  // namespace sepia::collector
