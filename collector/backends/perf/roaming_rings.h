// Gives a CPU its sample ring once the target runs there, and takes it back when the target has left.
#pragma once

#include "collector/backends/perf/event_set.h"

namespace sepia::collector::perf {

// An event without a ring drops its samples. So each such CPU has a scout: a clock that follows the target,
// and whose ticks go to the CPU's task ring, where they wake the collector.
class RoamingRings {
public:
    // For the CPUs to which the layout gives no sample ring. The target is a launched child. Throws Refusal.
    RoamingRings(Rings& rings, const Subjects& subjects, bool sees_kernel);

    // Readable when one of its rings is.
    int descriptor() const { return wakeups_.get(); }

    // For each sample in a task ring.
    void see_tick(int cpu, bool is_paused);

    // After the rings have been drained.
    void follow(const EventSet& measuring, Nanoseconds now);

    // Where the ticks add up to a part of the run that matters.
    void add_warning(Nanoseconds now, Notes& notes) const;

private:
    struct Visit {
        os::Descriptor scout;
        bool is_awaited = false;
        uint32_t bytes = 0;  // Of its ring, if it has one.
        uint64_t written = 0;
        Nanoseconds last_written = 0;
    };

    bool give_ring(int cpu, Visit& visit, const EventSet& measuring);
    void take_back(Nanoseconds unused_since);

    Rings& rings_;
    std::map<int, Visit> visits_;  // By CPU.
    os::Descriptor wakeups_;
    uint64_t held_bytes_ = 0;
    Nanoseconds unsampled_ = 0;
    Nanoseconds start_ = os::now();
};

}  // namespace sepia::collector::perf
