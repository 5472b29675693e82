// Divides the memory of a host's rings among its collectors, of which an MPI job has one for each rank.
#pragma once

#include <map>
#include <vector>

#include "collector/backends/perf/ring_budget.h"
#include "collector/plan/plan.h"
#include "collector/target/target.h"

namespace sepia::collector::perf {

struct RingShare {
    uint64_t collectors = 1;
    std::vector<int> cpus;  // All that are online.
    std::vector<int> home;  // Those of them that the target may run on as it starts.

    // This collector's bytes for one kind of ring, where all collectors together get `host_bytes`, or two
    // rings of `full` size for each CPU if that is more.
    uint64_t budget(uint64_t full, uint64_t host_bytes) const;

    // By CPU, powers of two up to `full`, or 0. They add up to no more than `bytes`, and home comes first.
    // A collector that is alone gets `full` on each.
    std::map<int, uint64_t> divide(uint64_t bytes, uint64_t full) const;
};

RingShare ring_share_of(const Plan& plan, const Target& target);

struct RingLayout {
    struct OfCpu {
        uint32_t task_ring = 0;
        uint32_t sample_ring = 0;  // 0 for none until the target runs there.
    };

    RingSizes sizes;  // The largest.
    std::map<int, OfCpu> by_cpu;
    uint32_t least_sample_ring = 0;
    uint64_t spare_bytes = 0;  // For the sample rings that come later.
};

// What to try first, as with first_ring_sizes.
RingSizes first_shared_sizes(const RingDemand& demand, const LockedMemory& memory, const RingShare& share);

RingLayout lay_out_rings(const RingSizes& sizes, const LockedMemory& memory, const RingShare& share);

}  // namespace sepia::collector::perf
