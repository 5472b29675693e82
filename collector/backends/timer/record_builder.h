// Turns observations into records. Neither mechanism sees forks, execs or exits happen, so their records are
// made up when a thread is first seen, or found to be gone.
#pragma once

#include <map>

#include "collector/backends/timer/lockstep_detector.h"
#include "collector/backends/timer/observation.h"
#include "collector/backends/timer/sample_weights.h"
#include "collector/records/records.h"
#include "common/result/rows.h"

namespace sepia::collector::timer {

// Null under StackMode::none.
SampleStacks* copy_stacks(const Observation& seen, result::StackMode mode, RecordBatch& batch);

class RecordBuilder {
public:
    // `period` is the mean CPU time between a thread's timer signals.
    RecordBuilder(result::StackMode stacks, Nanoseconds period) : stacks_(stacks), period_(period) {}

    void set_period(Nanoseconds period) { period_ = period; }

    // In order of time.
    void add(const Observation& seen, RecordBatch& batch);

    // Once a batch, after its observations.
    void add_exits(RecordBatch& batch);

    Nanoseconds sampled_by(Mechanism mechanism) const { return sampled_[static_cast<size_t>(mechanism)]; }

    // The agent's share of that, in threads that work in step with the tick.
    Nanoseconds in_step() const { return in_step_; }

private:
    struct Thread {
        std::string name;
        Nanoseconds sampled_until = 0;  // On its own clock.
        bool is_gone = false;
        SampleWeights weights;
        LockstepDetector lockstep;
    };
    struct Process {
        uint64_t image = 0;
        std::map<uint32_t, Thread> threads;
        std::map<RuntimeAddress, MappingRecord> mappings;  // By their ends.
        bool was_read_from_outside = false;                // In this batch.
    };

    Process& find_process(const Observation& seen, RecordBatch& batch);
    static void add_mappings(const Observation& seen, Process& process, RecordBatch& batch);
    void add_sample(const Observation& seen, Thread& thread, RecordBatch& batch);

    result::StackMode stacks_;
    Nanoseconds period_;
    std::map<uint32_t, Process> processes_;
    Nanoseconds sampled_[2] = {};
    Nanoseconds in_step_ = 0;
    Nanoseconds next_look_for_exits_ = 0;
};

}  // namespace sepia::collector::timer
