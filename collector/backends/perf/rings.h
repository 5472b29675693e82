// The rings of all CPUs.
#pragma once

#include <map>

#include "collector/backends/backend.h"
#include "collector/backends/perf/ring.h"
#include "collector/backends/perf/ring_share.h"

namespace sepia::collector::perf {

// Task records have a ring of their own, so that a flood of samples cannot cost a mapping.
struct CpuRings {
    Ring tasks;
    std::optional<Ring> samples;  // Without one, RoamingRings sees to this CPU.
};

struct Rings {
    std::map<int, CpuRings> by_cpu;
    RingLayout layout;
};

// Empty where the memory cannot be locked. It wakes its reader at `wake_at` bytes.
Ring map_ring(int cpu, uint32_t size, uint32_t wake_at);

// The same, for one that may be smaller than the largest.
Ring map_sample_ring(int cpu, uint32_t size, const RingSizes& largest);

// Throws Refusal.
void send_to(const Ring& ring, const os::Descriptor& event);

Refusal no_locked_memory();

// As near to `demand` as locked memory allows. Throws Refusal.
Rings map_rings(const RingShare& share, const RingDemand& demand);

// The same without the sample rings, for a SampleTaker.
Rings map_task_rings(const RingShare& share, const RingDemand& demand);

}  // namespace sepia::collector::perf
