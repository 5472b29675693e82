#include "collector/backends/waits/flood_poll.h"

#include <utility>

namespace sepia::collector::waits {

using namespace timer;

FloodPoll::FloodPoll(const std::vector<ThreadId>& threads) {
    for (const ThreadId id : threads) {
        const Nanoseconds now = os::now();
        const auto clock = read_thread_clock(id);
        const ThreadStatus status = parse_status(read_thread_file(id, "status"));
        if (clock && !status.name.empty() && !status.has_ended)
            threads_.emplace(id.tid, Thread{id, {id, *clock, status, now, found_}, now});
    }
}

void FloodPoll::poll(RecordBatch& batch) {
    std::vector<SwitchRecord>& switches = batch.waits.switches;
    switches.insert(switches.end(), found_.begin(), found_.end());
    found_.clear();
    batch.sort_by_time();
    for (const TaskRecord& record : batch.tasks) {
        const ThreadId id{record.pid, record.tid};
        if (std::holds_alternative<ExitRecord>(record.change)) threads_.erase(id.tid);
        if (std::holds_alternative<ForkRecord>(record.change))
            threads_.insert_or_assign(
                id.tid, Thread{id, {id, {}, {.is_runnable = true}, record.time, switches}, record.time});
    }
    for (auto& [tid, thread] : threads_) {
        const Nanoseconds since = std::exchange(thread.polled_at, batch.horizon);
        const auto clock = read_thread_clock(thread.id);
        if (!clock || !thread.polled.has_run(*clock) || since >= batch.horizon) continue;
        const ThreadStatus status = parse_status(read_thread_file(thread.id, "status"));
        if (!status.name.empty() && !status.has_ended)
            thread.polled.update(*clock, status, read_last_cpu(thread.id), since, batch.horizon, switches);
    }
}

}  // namespace sepia::collector::waits
