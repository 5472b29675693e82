#include "collector/backends/perf/ring_budget.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "common/os/capabilities.h"
#include "common/os/files.h"

namespace sepia::collector::perf {
namespace {

constexpr uint64_t kPage = 4096;
constexpr uint64_t kSmallestSampleRing = 8 << 10;
constexpr uint64_t kComfortableSampleRing = 256 << 10;
constexpr uint64_t kLargestSampleRing = 32 << 20;
constexpr uint64_t kAllRingsAtMost = 512 << 20;
constexpr uint64_t kRoomyRingsAtMost = 32 << 20;
constexpr uint64_t kLargestTaskRing = 256 << 10;
constexpr uint64_t kLowRate = 70;
constexpr uint64_t kSampleBytesBesideStack = 512;

uint64_t locked_bytes(const RingSizes& sizes) {
    return uint64_t{sizes.sample_ring} + sizes.task_ring + 2 * kPage;  // Each has a control page.
}

// The kernel reserves the whole copy for each sample, however little of it the stack fills. So a small ring
// gets a shorter copy, in order to hold 15 samples; or 7, where the copy would fall below 32 KiB, or
// where those last a tenth of a second.
RingSizes sizes_for(uint64_t sample_ring, const RingDemand& demand) {
    const uint64_t slot =
        demand.samples_per_second <= kLowRate
            ? sample_ring / 8
            : std::max(sample_ring / kCopiesInRing, std::min<uint64_t>(sample_ring / 8, 32 << 10));
    const uint64_t spare = demand.samples_per_second * (demand.stack_copy + kSampleBytesBesideStack) / 16;
    return {.sample_ring = static_cast<uint32_t>(sample_ring),
            .task_ring = static_cast<uint32_t>(std::clamp(sample_ring / 8, kPage, kLargestTaskRing)),
            .stack_copy = static_cast<uint32_t>(std::min<uint64_t>(demand.stack_copy, slot)),
            .wake_at = static_cast<uint32_t>(sample_ring / (sample_ring >= 2 * spare ? 2 : 4))};
}

}  // namespace

LockedMemory locked_memory_here(uint64_t cpus) {
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    const bool unlimited = limit.rlim_cur == RLIM_INFINITY || os::has_capability(CAP_IPC_LOCK) ||
                           os::read_number("/proc/sys/kernel/perf_event_paranoid").value_or(2) < 0;
    const int64_t allowance_kib = os::read_number("/proc/sys/kernel/perf_event_mlock_kb").value_or(516);
    return {cpus, static_cast<uint64_t>(allowance_kib) * 1024, unlimited ? UINT64_MAX : limit.rlim_cur};
}

RingSizes first_ring_sizes(const RingDemand& demand, const LockedMemory& memory) {
    // Room for a sixteenth of a second, in case the collector has to wait for a CPU.
    const uint64_t wanted = demand.samples_per_second * (demand.stack_copy + kSampleBytesBesideStack) / 16;
    // Waking up costs more than dozens of samples do. So a small machine gets room for twice that.
    const uint64_t roomy =
        std::min(std::bit_ceil(2 * wanted), std::bit_floor(kRoomyRingsAtMost / memory.cpus));
    const uint64_t for_copies = std::bit_ceil(kCopiesInRing * demand.stack_copy);
    const uint64_t ring = std::clamp(std::max({std::bit_ceil(wanted), roomy, for_copies}),
                                     2 * kComfortableSampleRing, kLargestSampleRing);

    // Where the process's limit is too small to carry a second collector, leave it part of the allowance.
    const uint64_t own = std::min(memory.process_limit, kAllRingsAtMost) / memory.cpus;
    const uint64_t shared =
        own < kComfortableSampleRing / 4 ? memory.allowance_per_cpu * 2 / 3 : memory.allowance_per_cpu;
    RingSizes sizes = sizes_for(ring, demand);
    while (locked_bytes(sizes) > own + shared && sizes.sample_ring > kSmallestSampleRing) {
        sizes = sizes_for(sizes.sample_ring / 2, demand);
    }
    return sizes;
}

std::optional<RingSizes> smaller_ring_sizes(const RingSizes& failed, const RingDemand& demand) {
    if (failed.sample_ring <= kSmallestSampleRing) return std::nullopt;
    return sizes_for(failed.sample_ring / 2, demand);
}

std::string describe_shortfall(const RingSizes& sizes, const RingDemand& demand) {
    const bool copy_is_cut = sizes.stack_copy < demand.stack_copy;
    if (!copy_is_cut && sizes.sample_ring >= kComfortableSampleRing) return "";
    const std::string copy = fmt::format(", and stack copies were reduced from {} to {} KiB",
                                         (demand.stack_copy + 1023) / 1024, sizes.stack_copy / 1024);
    return fmt::format(
        "Locked memory is short, so each CPU's ring was reduced to {} KiB{}. To get that back, raise "
        "'ulimit -l', or run: sudo sysctl kernel.perf_event_mlock_kb=8192",
        sizes.sample_ring / 1024, copy_is_cut ? copy : "");
}

}  // namespace sepia::collector::perf
