// One CPU's AUX buffer, with the ring whose records say whose packets it holds. See perf_event_open(2).
#pragma once

#include "collector/backends/perf/ring.h"
#include "collector/records/records.h"
#include "features/processor_trace/collecting/trace_pmu.h"

namespace sepia::collector::pt {

class AuxBuffer {
public:
    // Empty where the memory cannot be locked. `size` is a power of two. Throws Refusal.
    AuxBuffer(const TracePmu& pmu, int cpu, uint32_t size);

    explicit operator bool() const { return static_cast<bool>(memory_); }
    const perf::Ring& ring() const { return ring_; }
    int cpu() const { return cpu_; }

    // True where it ran full, on which the kernel turns its event off.
    bool drain(Trace& trace, Losses& losses);

private:
    int cpu_;
    perf::Ring ring_;
    os::MemoryMap memory_;
};

}  // namespace sepia::collector::pt
