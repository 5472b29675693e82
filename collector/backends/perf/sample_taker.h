// What records the samples of perf events in place of the kernel's own code. The events are still opened,
// inherited and counted here, and the records of tasks still come through perf's rings.
#pragma once

#include "collector/backends/perf/target_processes.h"
#include "common/os/descriptor.h"

namespace sepia::collector::perf {

class SampleTaker {
public:
    virtual ~SampleTaker() = default;

    // Before the event is enabled. `id` is the kernel's, and `index` is the one that its samples get. Throws
    // Refusal.
    virtual void take_over(const os::Descriptor& event, uint64_t id, uint16_t index) = 0;

    // As Backend::drain. Unless `only` is null, it leaves out the samples of other processes.
    virtual void take_samples(RecordBatch& batch, const TargetProcesses* only) = 0;
};

}  // namespace sepia::collector::perf
