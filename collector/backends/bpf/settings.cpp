#include "collector/backends/bpf/settings.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>

#include "arch/calling_convention.h"
#include "collector/backends/backend.h"
#include "collector/backends/perf/demand.h"
#include "collector/backends/waits/wait_kind.h"
#include "common/pmu/cpu.h"
#include "common/text/split.h"

namespace sepia::collector::bpf {
namespace {

constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO

// For all the collectors of a host together.
constexpr uint64_t kHostsRings = 512 << 20;
constexpr uint64_t kHostsShadows = 128 << 20;

// A low rate is for running all the time, where memory counts for more than the deepest stacks.
constexpr uint64_t kLowRate = 100;
constexpr uint64_t kRingsAtLowRate = 16 << 20;
constexpr uint64_t kSmallestRingAtLowRate = 256 << 10;

constexpr uint64_t kSmallestRing = 16 << 10;
constexpr uint64_t kLargestRing = 64 << 20;
constexpr uint64_t kUsualRing = 2 * SEPIA_BPF_LARGEST_STACK;
constexpr uint64_t kRingForSwitches = 8 << 20;
constexpr uint64_t kBytesOfSample = 4 << 10;  // With what changes in a compiler's stack.
constexpr uint32_t kFewestLanes = 4;

// A goroutine's or a fiber's. What lies above it is heap, which it would only cost time to copy.
constexpr uint32_t kUnknownStackBytes = 64 << 10;

uint8_t traits_of_call(int64_t number) {
    using enum waits::CallUse::Argument;
    using enum waits::CallUse::Transfer;
    const auto [first, transfer, awaits_events] = waits::use_of_call(number);
    const auto when = [](bool holds, sepia_bpf_call_traits trait) {
        return holds ? static_cast<int>(trait) : 0;
    };
    return when(first == descriptor, SEPIA_BPF_TAKES_FILE) |
           when(first == poll_list || first == futex, SEPIA_BPF_TAKES_ADDRESS) |
           when(first == poll_list, SEPIA_BPF_POLLS) | when(transfer != none, SEPIA_BPF_IS_TIMED) |
           when(transfer == reads || transfer == writes, SEPIA_BPF_GIVES_BYTES) |
           when(transfer == writes, SEPIA_BPF_IS_WRITE) | when(awaits_events, SEPIA_BPF_AWAITS_EVENTS);
}

bool wants_calls() {
    const char* chosen = std::getenv("SEPIA_BPF_CALLS");
    if (chosen == nullptr || std::string_view(chosen) == "1") return true;
    if (std::string_view(chosen) == "0") return false;
    throw Error(fmt::format("SEPIA_BPF_CALLS is '{}', and must be 0 or 1", chosen));
}

}  // namespace

WantedPrograms programs_for(const Plan& plan) {
    const auto is_perfs_own = [](const PlannedEvent& planned) {
        return perf::uses_sample_ring(planned) && (planned.samples_memory || planned.event.precise != 0);
    };
    return {.samples = plan.stacks != result::StackMode::none &&
                       std::ranges::any_of(plan.events, perf::uses_sample_ring) &&
                       std::ranges::none_of(plan.events, is_perfs_own),
            .arguments = plan.reads_arguments,
            .switches = plan.follows_waits,
            .calls = plan.follows_waits && wants_calls()};
}

Host this_host() {
    Host host{.cpus = static_cast<uint32_t>(pmu::online_cpus().size())};
    struct stat space {};
    if (::stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != kFirstPidNamespace)
        host.pid_namespace = static_cast<uint32_t>(space.st_ino);
    if (const char* chosen = std::getenv("SEPIA_BPF_RING_KIB")) {
        const uint64_t bytes = uint64_t{text::parse_integer<uint32_t>(chosen).value_or(0)} * 1024;
        if (!std::has_single_bit(bytes) || bytes < kSmallestRing || bytes > kLargestRing) {
            throw Error(fmt::format("SEPIA_BPF_RING_KIB is '{}', and must be a power of two from {} to {}",
                                    chosen, kSmallestRing / 1024, kLargestRing / 1024));
        }
        host.ring_bytes = static_cast<uint32_t>(bytes);
    }
    return host;
}

sepia_bpf_settings settings_for(const Plan& plan, Scope scope, const Host& host) {
    sepia_bpf_settings settings{.pid_namespace = host.pid_namespace, .follows_python = plan.follows_runtimes};
    settings.scope = scope == Scope::system   ? SEPIA_BPF_EVERYONE
                     : scope == Scope::cgroup ? SEPIA_BPF_CGROUP
                                              : SEPIA_BPF_MEMBERS;
    for (int call = 0; plan.follows_waits && call < SEPIA_BPF_MOST_CALLS; ++call)
        settings.calls[call] = traits_of_call(call);
    // The collector adopts a launched command's orphans, so all of that family descend from it.
    if (scope == Scope::launched) settings.ancestor = ::getpid();
    // A rank keeps only its share of the CPUs busy. An NMI may come in the middle of a switch's record.
    const uint32_t collectors = scope == Scope::launched ? plan.collectors_on_host : 1;
    settings.lanes = std::min(host.cpus, std::max(2 * host.cpus / collectors, kFewestLanes)) +
                     (plan.follows_waits ? 1 : 0);
    const uint64_t lanes_on_host = uint64_t{settings.lanes} * collectors;

    // Half of it lasts a sixteenth of a second, in case the collector has to wait for a CPU.
    const uint64_t rate = perf::demand_of(plan, plan.events).samples_per_second;
    const bool is_frugal =
        rate < kLowRate && !plan.follows_waits && plan.stack_copy_bytes == 0 && host.ring_bytes == 0;
    const uint64_t wanted = is_frugal ? std::clamp(std::bit_floor(kRingsAtLowRate / settings.lanes),
                                                   kSmallestRingAtLowRate, kUsualRing)
                                      : std::max(std::bit_ceil(rate * kBytesOfSample / 8),
                                                 plan.follows_waits ? kRingForSwitches : kUsualRing);
    const uint64_t affordable = std::bit_floor(kHostsRings / lanes_on_host);
    settings.ring_bytes = host.ring_bytes != 0
                              ? host.ring_bytes
                              : std::clamp(std::min(wanted, affordable), kSmallestRing, kLargestRing);
    settings.room_for_stacks = plan.follows_waits ? settings.ring_bytes / 4 * 3 : settings.ring_bytes;

    const uint32_t asked = std::min<uint32_t>(plan.stack_copy_bytes, SEPIA_BPF_LARGEST_STACK) & ~7U;
    const uint32_t whole = asked != 0  ? asked
                           : is_frugal ? settings.ring_bytes / 2
                                       : uint32_t{SEPIA_BPF_LARGEST_STACK};
    settings.unknown_stack_bytes = asked != 0 ? asked : kUnknownStackBytes;
    settings.stack_bytes =
        plan.stacks == result::StackMode::full ? whole : kInnermostFramesBytes + arch::kRedZoneBytes;
    // A wait is unwound from its copy alone, under --stacks fp too.
    settings.wait_stack_bytes = plan.follows_waits && plan.stacks != result::StackMode::none ? whole : 0;
    const uint64_t largest = std::bit_ceil(std::max(settings.stack_bytes, settings.wait_stack_bytes));
    settings.shadow_bytes =
        std::max<uint64_t>(std::min(largest, std::bit_floor(kHostsShadows / lanes_on_host)), SEPIA_BPF_PAGE);
    return settings;
}

}  // namespace sepia::collector::bpf
