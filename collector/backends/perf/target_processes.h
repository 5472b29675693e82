// Knows which processes descend from the target, and notices when many of them are short.
#pragma once

#include <deque>
#include <unordered_map>

#include "collector/records/records.h"

namespace sepia::collector::perf {

// Each new task starts a fresh period, so one that ends within a period is never sampled, and longer ones
// lose their ends. Sampling each CPU instead has no such bias, but then the family must be told from
// strangers.
class TargetProcesses {
public:
    // A task is short where it lives for less than `short_life`.
    explicit TargetProcesses(Nanoseconds short_life = 0) : short_life_(short_life) {}

    void add(uint32_t pid, size_t threads) { threads_[pid] = static_cast<int>(threads); }

    // In order of time.
    void apply(const TaskRecord& record);

    // Once the samples up to `horizon` have been told apart.
    void forget_ended(Nanoseconds horizon);

    bool has(uint32_t pid) const { return threads_.contains(pid); }
    bool has_many_short_tasks() const;

private:
    Nanoseconds short_life_;
    std::unordered_map<uint32_t, int> threads_;           // Living ones, by pid.
    std::deque<std::pair<Nanoseconds, uint32_t>> ended_;  // Still running the kernel's exit code.
    std::unordered_map<uint32_t, Nanoseconds> births_;    // By tid.
    std::deque<Nanoseconds> short_ends_;                  // The latest few.
};

}  // namespace sepia::collector::perf
