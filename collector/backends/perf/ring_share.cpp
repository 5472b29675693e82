#include "collector/backends/perf/ring_share.h"

#include <sched.h>

#include <algorithm>
#include <bit>

#include "common/pmu/cpu.h"

namespace sepia::collector::perf {
namespace {

constexpr uint64_t kHostsSampleRings = 512 << 20;
constexpr uint64_t kHostsTaskRings = 64 << 20;
constexpr uint64_t kLeastTaskRing = 16 << 10;  // About a hundred mappings.
constexpr uint64_t kControlPage = 4096;

// Empty where that cannot be read.
std::vector<int> cpus_allowed_to(pid_t pid, const std::vector<int>& cpus) {
    std::vector<cpu_set_t> mask(cpus.back() / CPU_SETSIZE + 8);  // Offline CPUs take room too.
    const size_t bytes = mask.size() * sizeof(cpu_set_t);
    std::vector<int> allowed;
    if (::sched_getaffinity(pid, bytes, mask.data()) != 0) return allowed;
    for (const int cpu : cpus) {
        if (CPU_ISSET_S(cpu, bytes, mask.data())) allowed.push_back(cpu);
    }
    return allowed;
}

std::map<int, uint64_t> task_rings_of(const RingSizes& sizes, const RingShare& share) {
    auto rings = share.divide(share.budget(sizes.task_ring, kHostsTaskRings), sizes.task_ring);
    for (auto& [cpu, size] : rings)
        size = std::max(size, std::min<uint64_t>(kLeastTaskRing, sizes.task_ring));
    return rings;
}

// What may be locked beside the task rings. The user's allowance is for all the collectors.
uint64_t lockable_for_samples(const RingSizes& sizes, const LockedMemory& memory, const RingShare& share) {
    const uint64_t lockable = std::min(memory.process_limit, UINT64_MAX / 2) +
                              memory.allowance_per_cpu * memory.cpus / share.collectors;
    uint64_t taken = 0;
    for (const auto& [cpu, size] : task_rings_of(sizes, share)) taken += size + 2 * kControlPage;
    return lockable - std::min(lockable, taken);
}

}  // namespace

uint64_t RingShare::budget(uint64_t full, uint64_t host_bytes) const {
    return std::max(host_bytes, 2 * full * cpus.size()) / collectors;
}

std::map<int, uint64_t> RingShare::divide(uint64_t bytes, uint64_t full) const {
    if (collectors == 1) bytes = full * cpus.size();
    const uint64_t at_home = std::min(full, std::bit_floor(bytes / home.size()));
    const uint64_t others = std::max<uint64_t>(cpus.size() - home.size(), 1);
    const uint64_t away = std::min(at_home, std::bit_floor((bytes - at_home * home.size()) / others));
    std::map<int, uint64_t> sizes;
    for (const int cpu : cpus) sizes[cpu] = away;
    for (const int cpu : home) sizes[cpu] = at_home;
    return sizes;
}

RingShare ring_share_of(const Plan& plan, const Target& target) {
    RingShare share{.cpus = pmu::online_cpus()};
    if (target.scope == Scope::launched && plan.collectors_on_host > 1) {
        share.collectors = plan.collectors_on_host;
        share.home = cpus_allowed_to(target.pid, share.cpus);
    }
    if (share.home.empty()) share.home = share.cpus;
    return share;
}

RingSizes first_shared_sizes(const RingDemand& demand, const LockedMemory& memory, const RingShare& share) {
    if (share.collectors == 1) return first_ring_sizes(demand, memory);
    RingSizes sizes = first_ring_sizes(demand, {memory.cpus, memory.allowance_per_cpu, UINT64_MAX});
    // Room for two, so that a rank can move before it has given a ring back.
    while (uint64_t{2} * sizes.sample_ring > lockable_for_samples(sizes, memory, share)) {
        const auto smaller = smaller_ring_sizes(sizes, demand);
        if (!smaller) break;
        sizes = *smaller;
    }
    return sizes;
}

RingLayout lay_out_rings(const RingSizes& sizes, const LockedMemory& memory, const RingShare& share) {
    const uint32_t for_copies = std::bit_ceil(kCopiesInRing * sizes.stack_copy);
    RingLayout layout{.sizes = sizes,
                      .least_sample_ring = std::clamp(for_copies, sizes.sample_ring / 4, sizes.sample_ring),
                      .spare_bytes = std::min(share.budget(sizes.sample_ring, kHostsSampleRings),
                                              lockable_for_samples(sizes, memory, share))};
    for (const auto& [cpu, size] : task_rings_of(sizes, share)) layout.by_cpu[cpu].task_ring = size;
    for (const auto& [cpu, size] : share.divide(layout.spare_bytes, sizes.sample_ring)) {
        if (size < layout.least_sample_ring) continue;
        layout.by_cpu[cpu].sample_ring = size;
        layout.spare_bytes -= std::min(layout.spare_bytes, size);
    }
    return layout;
}

}  // namespace sepia::collector::perf
