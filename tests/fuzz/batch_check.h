// What must hold for the records that any ring's decoder gives.
#pragma once

#include "collector/records/records.h"
#include "tests/fuzz/fuzzing.h"

namespace sepia::fuzz {

inline void check_batch(collector::RecordBatch& batch, size_t events) {
    batch.sort_by_time();
    Nanoseconds last = 0;
    for (const collector::SampleRecord& sample : batch.samples) {
        require(last <= sample.time && sample.time <= batch.horizon,
                "samples are in order, up to the horizon");
        require(sample.event < events, "a sample is of a planned event");
        last = sample.time;
        if (sample.details != nullptr) {
            for (const collector::BranchRecord& branch : sample.details->branches)
                require(branch.from != 0 || branch.to != 0, "a branch has an end");
        }
        if (sample.stacks == nullptr) continue;
        require(sample.stacks->user.stack.size() <= batch.stack_limit, "a stack copy keeps to its limit");
        read_all(sample.stacks->kernel_chain);
        read_all(sample.stacks->user_chain);
        read_all(sample.stacks->user.stack);
    }
    for (const collector::TaskRecord& task : batch.tasks)
        require(task.time <= batch.horizon, "task records end at the horizon");
}

}  // namespace sepia::fuzz
