// Keeps how long each wait was, and who was behind it: a row for a long one, and for the others a histogram.
#pragma once

#include "collector/ledgers/ledger_context.h"
#include "common/result/latency.h"

namespace sepia::collector::waits {

class WaitLengths {
public:
    static constexpr Nanoseconds kTimeToTakeSignal = kMillisecond;

    struct Wait {
        Nanoseconds began = 0;
        Nanoseconds woken = 0;  // Where that was seen.
        Nanoseconds ended = 0;  // When the thread ran again.
        uint32_t count = 1;     // Where switches are polled, the waits that it stands for.
        result::Waits row;      // With its timing, its owner and its waker.

        // Unless the thread has run on since, and was killed at its work.
        void kill(Nanoseconds time) {
            if (ended == 0 || time <= ended + kTimeToTakeSignal)
                row = {.timing = result::Timing::killed, .owner = row.owner};
        }
    };

    struct OfThread {
        std::optional<Wait> wait;  // The latest, until it is added.
        std::vector<result::Waits> cells;
        std::vector<uint16_t> classes;  // Of each cell's lengths.
        Nanoseconds since = 0;
        // Polling gives counts and times apart. These have not yet met the other.
        uint64_t spare_count = 0;
        Nanoseconds spare_time = 0;

        bool is_waiting() const { return wait && wait->ended == 0; }
    };

    explicit WaitLengths(LedgerContext& context) : context_(context) {}

    // Who is on which CPU, for backends that name no wakers.
    void see_arrival(uint32_t cpu, TaskId task, result::ThreadId row);
    void see_departure(uint32_t cpu, uint32_t tid, Nanoseconds time);

    // Each takes the wait of a thread that has just been woken. `owner` may be 0.
    void name_owner(Wait& wait, TaskId task, uint32_t owner);
    void name_waker(Wait& wait, const SwitchRecord& wakeup);
    void guess_waker(Wait& wait, TaskId task, Nanoseconds woken) const;

    // Of the thread's wait, which has ended.
    void add(OfThread& thread, const result::Sample& place, bool has_own_stack);

    void review(OfThread& thread, Nanoseconds now);
    void flush(OfThread& thread);
    void forget_ids() { on_cpu_.clear(); }

private:
    struct Runner {
        TaskId task;
        result::ThreadId row = 0;
        Nanoseconds left = 0;
    };

    void add_to_cell(OfThread& thread, const result::Waits& row, Nanoseconds now);

    LedgerContext& context_;
    std::vector<Runner> on_cpu_;  // The last of the target's threads on each.
};

}  // namespace sepia::collector::waits
