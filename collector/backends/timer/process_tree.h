// Follows the threads of some processes and of their descendants, and the CPU time of each, through /proc.
#pragma once

#include <map>

#include "collector/backends/timer/proc_files.h"

namespace sepia::collector::timer {

struct WatchedThread {
    ThreadId id;
    ThreadClock clock;
    Nanoseconds last_ran = 0;       // When its clock was last seen to move.
    Nanoseconds accounted_for = 0;  // On its clock: what was sampled, or given up on.

    // As of the previous look at its status.
    uint64_t sleeps = 0;
    bool was_runnable = false;
    bool lacks_agent = false;

    bool was_sampled = false;
    std::optional<ThreadClock> left_cpu_at;  // When it was last seen asleep, or was stopped.
};

class ProcessTree {
public:
    // What the roots have used until now is accounted for. With `adopts_orphans`, the children of the
    // collector's first thread belong to the tree too.
    ProcessTree(const std::vector<uint32_t>& roots, bool adopts_orphans);

    // The threads that ran lately. Valid until the next call.
    std::vector<WatchedThread*> look();

    // All of them, as of the last look.
    std::vector<const WatchedThread*> threads() const;

    WatchedThread* find(ThreadId id);

private:
    struct Process {
        std::optional<Nanoseconds> cpu_time;
        std::map<uint32_t, WatchedThread> threads;
    };

    bool may_have_new_tasks(Nanoseconds now);
    // False where it is gone. Adds the children that it finds to `new_pids`.
    bool update(uint32_t pid, Process& process, bool discovers, std::vector<uint32_t>& new_pids);
    void add_children(ThreadId parent, std::vector<uint32_t>& new_pids);

    std::map<uint32_t, Process> processes_;
    bool adopts_orphans_;
    uint32_t collector_;  // The tree may be handed to another process.
    std::string newest_task_;
    Nanoseconds discovers_until_ = 0;
    Nanoseconds next_discovery_ = 0;
};

}  // namespace sepia::collector::timer
