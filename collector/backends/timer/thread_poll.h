// Makes up context switches from the scheduler's totals in /proc, for `collect threading`.
//
// A thread's totals of running and of waiting in line are up to date whenever it sleeps, and the rest of its
// life it was blocked. So the sums are right, while the moments of the switches are only as good as the
// polls.
#pragma once

#include "collector/backends/timer/process_tree.h"
#include "collector/backends/timer/reporter.h"

namespace sepia::collector::timer {

// Lays out what one thread did between two polls.
class PolledThread {
public:
    // Adds the record that it was found.
    PolledThread(ThreadId id, const ThreadClock& clock, const ThreadStatus& status, Nanoseconds now,
                 std::vector<SwitchRecord>& into);

    bool has_run(const ThreadClock& clock) const { return clock.cpu_time != seen_cpu_time_; }

    // `since` is the time of the poll before. Returns whether it is newly asleep.
    bool update(const ThreadClock& clock, const ThreadStatus& status, uint16_t cpu, Nanoseconds since,
                Nanoseconds now, std::vector<SwitchRecord>& into);

private:
    ThreadId id_;
    Nanoseconds laid_out_until_;
    ThreadClock laid_out_;
    Nanoseconds seen_cpu_time_;
    uint64_t sleeps_;
    uint64_t preemptions_;
    bool is_asleep_;
};

class ThreadPoll {
public:
    ThreadPoll(const std::vector<uint32_t>& roots, bool is_launched);

    // After the batch's samples have gone to `reporter`, through which this makes threads and mappings known.
    void poll(Reporter& reporter, RecordBatch& batch);

    // After a pause.
    void start_afresh();

private:
    struct Known {
        uint32_t pid = 0;
        std::string name;
        std::optional<PolledThread> polled;  // Nothing until it is found, after a pause, and at its end.
        Nanoseconds seen = 0;
    };
    struct Code {
        std::string fingerprint;
        Nanoseconds trusted_until = 0;
    };

    void attend_to(const WatchedThread& thread, Reporter& reporter, RecordBatch& batch);
    bool introduce(ThreadId id, const std::string& name, Reporter& reporter, RecordBatch& batch);

    ProcessTree tree_;
    uint64_t own_image_;  // A launched child has it too, until its exec; else 0.
    std::map<uint32_t, Known> threads_;
    std::map<uint32_t, Code> code_;
    Nanoseconds last_poll_ = 0;
};

}  // namespace sepia::collector::timer
