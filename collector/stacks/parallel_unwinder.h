// Unwinds a batch's samples on several threads, before they pass the stages in order.
#pragma once

#include <vector>

#include "collector/stacks/stack_interner.h"
#include "collector/tracking/task_table.h"
#include "collector/unwind/unwinder.h"

namespace sepia::collector {

struct Unwound {
    unwind::Outcome outcome;
    std::span<const RuntimeAddress> frames;  // Innermost first. Empty where the sample was left alone.
    KnownCallers known;
};

// Its threads only read, and the resolving thread changes nothing meanwhile, so nothing is locked. They leave
// a sample alone where it needs a rule that nobody has decoded yet, or where a record of the same batch
// changes its process's code first.
class ParallelUnwinder {
public:
    // The batch is in order of time. With one thread, or few samples, it leaves them all alone.
    void unwind(const RecordBatch& batch, TaskTable& tasks, const StackInterner& stacks,
                unsigned most_threads);

    // By the sample's index in that batch; null where it was left alone.
    const Unwound* find(size_t sample) const {
        return sample < samples_.size() && !samples_[sample].frames.empty() ? &samples_[sample] : nullptr;
    }

private:
    std::vector<Unwound> samples_;
    std::vector<std::vector<RuntimeAddress>> frames_;  // By block of samples.
};

}  // namespace sepia::collector
