// Each thread's life as running, runnable and blocked, with the stacks of all three.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/waits/cpu_usage.h"

namespace sepia::analyzer {

// The labels of the profile's groups, in this order.
enum WaitLabel : uint8_t { kKindLabel, kLockLabel, kWakerLabel, kIdleLabel };

struct ThreadLife {
    Group names;  // Its host, rank, process and thread.
    // Within the query's range of time, and from the origin. The counts of switches are of its whole life.
    result::ThreadTime time;
    Nanoseconds spin = 0;     // Of its running time, by the samples.
    bool ended_well = false;  // It exited, and so did the command, with status 0.

    // Its latest unbroken wait.
    NodeId last_wait = kNone;
    Nanoseconds last_wait_start = 0;
    Nanoseconds last_wait_end = 0;

    Nanoseconds lifetime() const { return time.running + time.runnable + time.blocked; }
};

struct ThreadLives {
    Profile profile;                  // By thread, labels and function, with a series for each event.
    std::vector<NodeId> roots;        // By node.
    std::vector<ThreadLife> threads;  // With filters, those that have samples which pass.
    CpuUsage usage;
    bool knows_spin = false;
    bool puts_idle_last = false;  // Not in the first release's results, whose reports stay as they were.

    const Group& group_of(NodeId node) const {
        return profile.groups[profile.frames[profile.nodes[roots[node]].frame].group];
    }
    // By node, the time in one state.
    std::vector<Amount> self(result::ThreadState state) const;
};

// Throws Error for a result without waits.
ThreadLives read_thread_lives(const Parts& parts, const Query& selection);

}  // namespace sepia::analyzer
