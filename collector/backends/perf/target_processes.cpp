#include "collector/backends/perf/target_processes.h"

namespace sepia::collector::perf {
namespace {

constexpr size_t kManyShortTasks = 16;

}  // namespace

void TargetProcesses::forget_ended(Nanoseconds horizon) {
    for (; !ended_.empty() && ended_.front().first + kSecond < horizon; ended_.pop_front()) {
        const auto process = threads_.find(ended_.front().second);
        if (process != threads_.end() && process->second <= 0) threads_.erase(process);
    }
}

void TargetProcesses::apply(const TaskRecord& record) {
    if (std::holds_alternative<ForkRecord>(record.change)) {
        ++threads_[record.pid];
        births_[record.tid] = record.time;
    } else if (std::holds_alternative<ExitRecord>(record.change)) {
        if (--threads_[record.pid] <= 0) ended_.emplace_back(record.time, record.pid);
        const auto birth = births_.extract(record.tid);
        if (birth && record.time - birth.mapped() < short_life_) short_ends_.push_back(record.time);
        if (short_ends_.size() > kManyShortTasks) short_ends_.pop_front();
    }
}

bool TargetProcesses::has_many_short_tasks() const {
    return short_ends_.size() == kManyShortTasks && short_ends_.back() - short_ends_.front() < kSecond;
}

}  // namespace sepia::collector::perf
