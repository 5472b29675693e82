// Puts the agent's samples in the place of perf's, for just those threads and times that the agent covers. So
// no time counts twice, and none is lost where the agent gives up. perf keeps the samples in the kernel, but
// for those of the agent's own signals.
#pragma once

#include <span>
#include <unordered_map>

#include "collector/backends/timer/observation.h"
#include "collector/plan/plan.h"
#include "collector/records/records.h"

namespace sepia::collector::python_agent {

class SampleSwap {
public:
    SampleSwap(result::StackMode stacks, bool counts_time) : stacks_(stacks), counts_time_(counts_time) {}

    // `seen` is in order of time. What the batch had at the last call is left alone.
    void apply(std::span<const timer::Observation> seen, RecordBatch& batch);

    bool has_swapped() const { return has_swapped_; }

    // When a task last began, or ran without the agent's samples.
    Nanoseconds perf_was_needed_at() const { return perf_was_needed_at_; }

private:
    struct Thread {
        uint32_t pid = 0;
        uint32_t unanswered = 0;  // perf's samples since the agent's last.
        uint64_t events = 0;      // What they stood for.
        uint16_t event = 0;
        // Of the agent's last sample.
        Nanoseconds time = 0;
        arch::RegisterValues registers{};
        RuntimeAddress signal_stack = 0;

        bool caused(const SampleRecord& in_kernel) const;
    };

    void see(const timer::Observation& seen, RecordBatch& batch, std::vector<SampleRecord>& samples);
    void see(const TaskRecord& record);
    bool is_replaced(const SampleRecord& sample);

    result::StackMode stacks_;
    bool counts_time_;  // Or else perf's periods are cycles, which the agent's samples take over.
    std::unordered_map<uint32_t, Thread> threads_;
    Nanoseconds done_until_ = 0;
    Nanoseconds perf_was_needed_at_ = 0;
    bool has_swapped_ = false;
};

}  // namespace sepia::collector::python_agent
