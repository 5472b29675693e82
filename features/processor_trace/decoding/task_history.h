// Remembers the threads and mappings that tracking forgets, since a trace is decoded at the end.
#pragma once

#include <set>

#include "collector/ledgers/ledger_context.h"

namespace sepia::collector::pt {

class TaskHistory {
public:
    explicit TaskHistory(LedgerContext& context) : context_(context) {}

    // Just before it is tracked.
    void see(const TaskRecord& record, Ending ending);

    // These two are for after the last record. What they give stays where it is. A pid of 0 is looked up.
    TrackedThread& thread_at(TaskId task, Nanoseconds time);
    AddressSpace& code_at(TrackedProcess& process, Nanoseconds time);

    bool has_pause_between(Nanoseconds from, Nanoseconds to) const {
        const auto next = pause_edges_.upper_bound(from);
        return next != pause_edges_.end() && *next <= to;
    }

private:
    template <class Kept>
    using ByEnd = std::multimap<Nanoseconds, Kept>;

    LedgerContext& context_;
    std::set<Nanoseconds> pause_edges_;
    std::unordered_map<uint32_t, uint32_t> process_of_thread_;
    std::unordered_map<uint32_t, ByEnd<TrackedThread>> former_threads_;
    // Mappings that merely add to a process do no harm before their time, so it keeps only replaced ones.
    std::map<const TrackedProcess*, ByEnd<AddressSpace>> former_code_;
    std::vector<std::shared_ptr<TrackedProcess>> kept_;  // So that no other process gets those addresses.
};

}  // namespace sepia::collector::pt
