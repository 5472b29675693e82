// One process that MPI_Init has made a rank: takes its calls, and stores them thread by thread.
#pragma once

#include <map>

#include "features/mpi/collect/rank_messages.h"
#include "features/mpi/collect/rank_totals.h"
#include "features/mpi/collect/tick_clock.h"

namespace sepia::collector::mpi {

class TracedRank {
public:
    TracedRank(TraceStore& store, const TickClock& clock, TaskId task, const SepiaMpiRank& rank);

    uint32_t rank() const { return rank_; }
    uint64_t strays() const { return messages_.strays(); }
    std::optional<Nanoseconds> cutoff() const { return cutoff_; }  // From the part's start.

    void add(uint32_t tid, const RawCall& raw, Nanoseconds leave);

    // The call that a thread is in. Its site is looked up at once, while the process is still known.
    void see_unfinished(uint32_t tid, const RawCall& raw);

    // Before each commit: `add_unfinished` for each such call, and then `write`.
    void add_unfinished(uint32_t tid, const RawCall& raw, Nanoseconds now);
    void write();

    // Addresses may mean other code from here on.
    void forget_addresses() { sites_.clear(); }

    // Of a thread, or with no tid of the process.
    void end(std::optional<uint32_t> tid, Nanoseconds time);

    // Some calls, or with `is_final` all further ones, are missing.
    void add_gap(Nanoseconds time, bool is_final);

private:
    struct BegunCall {
        uint64_t tick = 0;
        uint32_t site = 0;
        Nanoseconds enter = 0;
    };

    struct CallingThread {
        result::ThreadId row = 0;
        features::mpi::CallEncoder calls;
        Nanoseconds last_leave = 0;
        std::optional<Nanoseconds> ended;
        std::optional<BegunCall> unfinished;
        bool is_unfinished_stored = false;  // So a later call must be stored to supersede it.
    };

    CallingThread& thread_of(uint32_t tid);
    void turn_to_thread(uint32_t tid);
    BegunCall begin_call(uint32_t tid, const CallingThread& thread, const RawCall& raw);
    uint32_t learn_site(uint32_t tid, const RawCall& raw);
    void cut_off(Nanoseconds time);
    Nanoseconds in_part(Nanoseconds time) const { return time - std::min(time, part_start_); }
    void write(CallingThread& thread);

    TraceStore& store_;
    const TickClock& clock_;
    uint32_t pid_;
    uint32_t rank_;
    Nanoseconds part_start_;
    RankMessages messages_;
    RankTotals totals_;
    FlatMap<uint32_t> sites_;  // By RawCall::site.
    std::map<uint32_t, CallingThread> threads_;
    std::pair<uint32_t, CallingThread*> last_thread_{0, nullptr};
    std::optional<Nanoseconds> cutoff_;
    bool is_over_ = false;
};

}  // namespace sepia::collector::mpi
