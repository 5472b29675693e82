#include "collector/tracking/announcements.h"

namespace sepia::collector {
namespace {

constexpr size_t kLongestProgramName = 15;  // As the kernel keeps it.

}  // namespace

void Announcements::apply(const TaskRecord& record, Ending ending) {
    if (ending.thread) threads_.erase(record.tid);
    if (ending.program && processes_.erase(record.pid) != 0)
        std::erase_if(threads_, [&](const auto& thread) { return thread.second.pid == record.pid; });

    const auto* annotation = std::get_if<AnnotationRecord>(&record.change);
    if (annotation == nullptr) return;
    using enum AnnotationRecord::Kind;
    if (annotation->kind == thread_name) {
        threads_[record.tid] = {record.pid, annotation->name};
        processes_.try_emplace(record.pid);
    } else if (annotation->kind == program) {
        processes_[record.pid].unsampled_program = annotation->name.substr(0, kLongestProgramName);
    } else if (annotation->kind == code) {
        processes_[record.pid].code.add({annotation->id, annotation->size, annotation->name, ++code_serial_});
    } else if (annotation->kind == inherited_code && processes_.contains(annotation->id)) {
        processes_[record.pid].code = processes_[annotation->id].code;
    }
}

bool Announcements::is_late_news(uint32_t pid, const ExecRecord& exec) const {
    const auto process = processes_.find(pid);
    return process != processes_.end() && process->second.unsampled_program == exec.name;
}

const std::string* Announcements::name_of(uint32_t tid) const {
    const auto thread = threads_.find(tid);
    return thread != threads_.end() && !thread->second.name.empty() ? &thread->second.name : nullptr;
}

symbols::SharedJitEntry Announcements::code_at(uint32_t pid, RuntimeAddress address) const {
    const auto process = processes_.find(pid);
    return process != processes_.end() ? process->second.code.find(address) : nullptr;
}

}  // namespace sepia::collector
