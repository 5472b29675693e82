#include "features/roofs/trials.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <system_error>
#include <thread>

#include "arch/roof_kernels.h"
#include "common/os/clock.h"
#include "common/os/descriptor.h"

namespace sepia::features::roofs {
namespace {

using result::Roof;
using result::RoofKind;

// The trials of one roof lie far apart, so that a passing disturbance spoils few of them.
constexpr size_t kTrials = 5;
constexpr Nanoseconds kWarmUp = 4 * kMillisecond;  // For the caches to fill, and the clock rate to settle.
constexpr Nanoseconds kTrial = 12 * kMillisecond;
constexpr Nanoseconds kTimeToStartThread = 50 * kMicrosecond;
constexpr double kLeastUndisturbedShare = 0.95;

// Between two looks at the clock.
constexpr uint64_t kRoundsInStep = 20'000;
constexpr uint64_t kBytesInStep = 8 << 20;

// A cache that does not evict in strict order of use keeps a part of what is a few times its size.
constexpr uint64_t kCachesInMemorySet = 12;
constexpr uint64_t kLeastCachesInMemorySet = 3;
constexpr uint64_t kSmallestMemorySet = 256 << 20;
constexpr uint64_t kLargestMemoryShare = uint64_t{1} << 30;

struct Trial {
    double per_second = 0;
    double cpu_share = 0;  // Of the elapsed time.
};

struct Member {
    int cpu = 0;
    os::MemoryMap memory;
    uint64_t cursor = 0;  // A sweep of memory goes on where it stopped, where no cache has anything.
    Trial trial;
};

void on_each_cpu(std::span<Member> team, const std::function<void(Member&)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(team.size());
    for (Member& member : team) {
        threads.emplace_back([&work, &member] {
            std::vector<cpu_set_t> mask(member.cpu / CPU_SETSIZE + 1);
            const size_t bytes = mask.size() * sizeof(cpu_set_t);
            CPU_SET_S(member.cpu, bytes, mask.data());
            ::sched_setaffinity(0, bytes, mask.data());
            work(member);
        });
    }
}

// Returns the operations or bytes.
uint64_t step(const Roof& roof, Member& member) {
    if (!roof.is_bandwidth()) {
        const bool is_double = roof.kind == RoofKind::scalar_double || roof.kind == RoofKind::vector_double;
        return arch::run_arithmetic(roof.vector_bits != 0, is_double, kRoundsInStep);
    }
    const uint64_t share = roof.working_set / roof.threads;
    if (roof.kind != RoofKind::memory) {
        const uint64_t passes = kBytesInStep / share + 1;
        arch::run_loads(member.memory.data(), share, passes);
        return passes * share;
    }
    const uint64_t size = std::min(kBytesInStep, share - member.cursor);
    arch::run_loads(member.memory.data() + member.cursor, size, 1);
    member.cursor = (member.cursor + size) % share;
    return size;
}

// All threads work between the same two moments, so that they compete as a parallel program's do.
Trial run_trial(const Roof& roof, std::span<Member> team) {
    const Nanoseconds planned_start = os::now() + kWarmUp + team.size() * kTimeToStartThread;
    on_each_cpu(team, [&](Member& member) {
        for (int steps = 0; steps < 2 || os::now() < planned_start; ++steps) step(roof, member);
        const Nanoseconds start = os::now();
        const Nanoseconds cpu_start = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
        uint64_t work = step(roof, member);
        while (os::now() < planned_start + kTrial) work += step(roof, member);
        const Nanoseconds used =
            std::max<Nanoseconds>(os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_start, 1);
        // By CPU time, as a profile's rates are. A thread that began late did not compete throughout.
        member.trial = {work / to_seconds(used),
                        to_seconds(used) / to_seconds(std::max(os::now() - start, kTrial))};
    });
    Trial all;
    for (const Member& member : team) {
        all.per_second += member.trial.per_second;
        all.cpu_share += member.trial.cpu_share / team.size();
    }
    return all;
}

// The median of the undisturbed trials; with too few of those, of all.
void judge(std::vector<Trial> trials, Roof& roof) {
    const auto is_disturbed = [](const Trial& trial) { return trial.cpu_share < kLeastUndisturbedShare; };
    roof.was_busy =
        2 * static_cast<size_t>(std::ranges::count_if(trials, is_disturbed)) > trials.size() ? 1 : 0;
    if (roof.was_busy == 0) std::erase_if(trials, is_disturbed);
    std::ranges::sort(trials, {}, &Trial::per_second);
    roof.per_second = std::max<uint64_t>(std::llround(trials[trials.size() / 2].per_second), 1);
}

}  // namespace

std::vector<Roof> plan_roofs(uint32_t threads, std::span<const uint64_t> capacities, uint64_t spare_memory) {
    const unsigned bits = arch::usable_vector_bits();
    std::vector<Roof> roofs{{RoofKind::scalar_single, threads},
                            {RoofKind::scalar_double, threads},
                            {RoofKind::vector_single, threads, bits},
                            {RoofKind::vector_double, threads, bits}};
    const auto add = [&](RoofKind kind, uint64_t capacity, uint64_t wanted) {
        const uint64_t step = arch::kLoadStep * threads;
        if (wanted < step || wanted > spare_memory) return;
        roofs.push_back({kind, threads, bits, 0, capacity, wanted / step * step});
    };
    uint64_t nearer = 0;  // What the levels before hold, if each evicts into the next.
    for (size_t level = 0; level < capacities.size(); ++level) {
        const uint64_t capacity = capacities[level];
        if (capacity == 0) continue;
        // Well beyond the nearer levels, and well within this one.
        const double between =
            std::sqrt(static_cast<double>(nearer) * static_cast<double>(nearer + capacity));
        add(static_cast<RoofKind>(static_cast<size_t>(RoofKind::l1) + level), capacity,
            nearer == 0 ? capacity / 2 : std::llround(between));
        nearer += capacity;
    }
    const uint64_t beyond =
        std::min({std::max(kCachesInMemorySet * nearer, kSmallestMemorySet),
                  std::max(kLargestMemoryShare * threads, kLeastCachesInMemorySet * nearer), spare_memory});
    if (beyond >= kLeastCachesInMemorySet * nearer) add(RoofKind::memory, 0, beyond);
    return roofs;
}

std::vector<Roof> measure_roofs(std::vector<Roof> roofs, std::span<const int> cpus) {
    const uint64_t share = std::ranges::max(roofs, {}, &Roof::working_set).working_set / cpus.size();
    std::vector<Member> team;
    for (const int cpu : cpus) {
        team.push_back({cpu, {-1, share + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS}});
        if (!team.back().memory) return {};
    }
    std::vector<std::vector<Trial>> trials(roofs.size());
    try {
        // Pages that were never written are all one page. Whoever writes first gets them on its own node.
        on_each_cpu(team, [share](Member& member) {
            std::memset(member.memory.data(), member.cpu % 255 + 1, share);
        });
        for (size_t turn = 0; turn < kTrials * roofs.size(); ++turn)
            trials[turn % roofs.size()].push_back(run_trial(roofs[turn % roofs.size()], team));
    } catch (const std::system_error&) {
        return {};
    }
    for (size_t index = 0; index < roofs.size(); ++index) judge(std::move(trials[index]), roofs[index]);
    return roofs;
}

}  // namespace sepia::features::roofs
