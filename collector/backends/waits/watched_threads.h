// The draining thread's list of the target's threads, and of those that are due for a snapshot.
#pragma once

#include <deque>
#include <random>
#include <unordered_map>

#include "arch/system_calls.h"
#include "collector/backends/backend.h"
#include "collector/backends/waits/snapshots.h"

namespace sepia::collector::waits {

class WatchedThreads {
public:
    struct Settings {
        Target target;
        bool is_polled = false;    // The switch records are made up from /proc, with births and exits.
        bool has_wakeups = false;  // Or else they are worked out from each thread's time in line.
        uint32_t stack_bytes = 0;
        bool follows_python = false;
    };

    explicit WatchedThreads(const Settings& settings)
        : settings_(settings), snapshots_(settings.stack_bytes, settings.follows_python) {}

    // Asks /proc what each thread is doing: on attaching, and whenever switch records were missed.
    void read_all_states();

    // Leaves the batch with the switches of the target's threads alone, completed and in order of time.
    void follow(RecordBatch& batch);

    // Of the threads that blocked since the last round, for as long as `time_limit` allows.
    void take_snapshots(Nanoseconds time_limit, std::vector<WaitSnapshot>& into);

    bool has_due() const { return !due_.empty(); }

    // As WaitRecords has it.
    Nanoseconds backlog() const { return backlog_; }

    // While the switch records are made up by polling, with births and exits left to the task records.
    void set_flooded(bool is_flooded) { is_flooded_ = is_flooded; }
    std::vector<ThreadId> threads_in_scope() const;

    bool was_denied() const { return was_denied_; }

private:
    struct Thread {
        ThreadFiles files;
        SwitchRecord::Kind last = SwitchRecord::Kind::found_running;
        Nanoseconds since = 0;
        bool is_ignored = false;  // It has exited, or is the kernel's or the collector's.

        bool is_due = false;
        Nanoseconds looked_at = 0;
        Nanoseconds unwatched_since = 0;

        int64_t last_call = arch::kUnknownCall;  // In which it blocked, in 64 bits, where switches say so.

        int64_t in_line = 0;  // The part of its schedstat's total that records account for.
        std::vector<std::pair<Nanoseconds, Nanoseconds>> ended_waits;  // In this batch: length and end.
    };

    class RecordedClues;

    Thread& add(const SwitchRecord& record);
    Thread* find(const SwitchRecord& record);
    void follow(const TaskRecord& record);
    void follow(const SwitchRecord& record);
    void name_wait(Thread& thread, BlockedAt& place) const;
    void make_due(Thread& thread);
    void infer_wakeups(Thread& thread);
    void rest(Thread& thread) const;

    Settings settings_;
    Snapshots snapshots_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::deque<std::pair<Nanoseconds, uint32_t>> exits_;
    std::deque<uint32_t> due_;
    std::vector<uint32_t> woken_;      // Those with `ended_waits`.
    std::vector<SwitchRecord> found_;  // By read_all_states, for the next batch.
    std::vector<SwitchRecord> kept_;   // Of the batch in hand.
    Nanoseconds last_round_ = os::now();
    Nanoseconds backlog_ = 0;
    std::minstd_rand random_{os::now()};
    bool was_denied_ = false;
    bool is_flooded_ = false;
};

}  // namespace sepia::collector::waits
