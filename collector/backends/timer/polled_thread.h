// Makes up context switches from the scheduler's totals in /proc.
//
// A thread's totals of running and of waiting in line are up to date whenever it sleeps, and the rest of its
// life it was blocked. So the sums are right, while the moments of the switches are only as good as the
// polls.
#pragma once

#include "collector/backends/timer/proc_files.h"
#include "collector/records/wait_records.h"

namespace sepia::collector::timer {

// Lays out what one thread did between two polls.
class PolledThread {
public:
    // Adds the record that it was found.
    PolledThread(ThreadId id, const ThreadClock& clock, const ThreadStatus& status, Nanoseconds now,
                 std::vector<SwitchRecord>& into);

    bool has_run(const ThreadClock& clock) const { return clock.cpu_time != seen_cpu_time_; }

    // The kernel counts a sampler's stop as a wait.
    void see_stop() { ++stops_; }

    // `since` is the time of the poll before. Returns whether it is newly asleep.
    bool update(const ThreadClock& clock, const ThreadStatus& status, uint16_t cpu, Nanoseconds since,
                Nanoseconds now, std::vector<SwitchRecord>& into);

private:
    uint64_t take_own_waits(const ThreadStatus& status);

    ThreadId id_;
    Nanoseconds laid_out_until_;
    ThreadClock laid_out_;
    Nanoseconds seen_cpu_time_;
    uint64_t seen_sleeps_;
    uint64_t stops_ = 0;  // Since those.
    uint64_t sleeps_;     // Those that records stand for.
    uint64_t preemptions_;
    bool is_asleep_;
};

}  // namespace sepia::collector::timer
