// The records of a real run, kept in memory, and their replay as those of a larger machine.
#pragma once

#include "collector/plan/plan.h"
#include "collector/records/records.h"

namespace sepia::test {

struct Recording {
    std::vector<collector::PlannedEvent> events;
    collector::RecordBatch batch;  // In order of time.
};

// Samples `command` on the perf backend, with full stacks. Throws Error where that is not allowed.
Recording record(const std::vector<std::string>& command, uint64_t frequency, size_t most_samples);

// Each made-up CPU runs a process of its own, with the mappings of the recording's busiest one, and goes
// round that one's samples at 1 kHz.
class Replay {
public:
    Replay(const Recording& recording, uint32_t cpus);

    // Does what a backend's drain does, copying the stacks too. Times start at 0.
    void drain(collector::RecordBatch& batch);

    uint64_t samples_given() const { return ticks_ * cpus_; }

private:
    void start_processes(collector::RecordBatch& batch) const;

    const Recording& recording_;
    const uint32_t cpus_;
    uint32_t pid_ = 0;
    std::vector<const collector::SampleRecord*> samples_;
    uint64_t ticks_ = 0;
    bool has_started_ = false;
};

}  // namespace sepia::test
