#include "analyzer/waits/wait_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/query/sample_walk.h"
#include "analyzer/render/numbers.h"
#include "common/result/waits.h"

namespace sepia::analyzer {
namespace {

using Findings = std::vector<WaitFinding>;

constexpr double kPercentThatMatters = 20;
constexpr Nanoseconds kTimeThatMatters = 50 * kMillisecond;
constexpr Nanoseconds kTimeToExit = 30 * kMillisecond;
constexpr Nanoseconds kShortestDeadlock = 200 * kMillisecond;

// Those that waited for long until the process ended, on a lock that its holder would have to give up.
std::vector<const ThreadLife*> stuck_on_locks(const ThreadLives& lives,
                                              const std::vector<const ThreadLife*>& threads) {
    std::vector<const ThreadLife*> stuck;
    std::copy_if(threads.begin(), threads.end(), std::back_inserter(stuck), [&lives](const ThreadLife* life) {
        return !life->ended_well && ended_blocked(*life) &&
               life->last_wait_start + kShortestDeadlock <= life->last_wait_end &&
               lives.group_of(life->last_wait).labels[kKindLabel] == result::waits::kLock &&
               lock_type(lives, life->last_wait) != "condition";
    });
    return stuck;
}

void on_deadlock(const ThreadLives& lives, Findings& findings) {
    std::map<std::pair<std::string, uint32_t>, std::vector<const ThreadLife*>> processes;
    for (const ThreadLife& life : lives.threads)
        processes[{life.names.host, life.names.pid}].push_back(&life);
    const auto awaits_threads = [&lives](const ThreadLife* life) {
        const std::string kind =
            ended_blocked(*life) ? lives.group_of(life->last_wait).labels[kKindLabel] : "";
        return kind == result::waits::kLock || kind == result::waits::kJoin;
    };
    for (auto& [id, threads] : processes) {
        Nanoseconds end = 0;
        for (const ThreadLife* life : threads) end = std::max(end, life->time.end);
        std::erase_if(threads, [end](const ThreadLife* life) { return life->time.end + kTimeToExit < end; });
        const std::vector<const ThreadLife*> stuck = stuck_on_locks(lives, threads);
        std::set<std::string> mutexes;
        Nanoseconds since = 0;
        for (const ThreadLife* life : stuck) {
            since = std::max(since, life->last_wait_start);
            if (lock_type(lives, life->last_wait) == "mutex")
                mutexes.insert(lives.group_of(life->last_wait).labels[kLockLabel]);
        }
        if (stuck.empty() ||
            (mutexes.size() < 2 && !std::all_of(threads.begin(), threads.end(), awaits_threads)))
            continue;
        findings.push_back(
            {"deadlock",
             fmt::format("For the last {}, {} of {} (pid {}) waited for a lock and never got it. It may be "
                         "deadlocked.",
                         format_duration(end - since), counted(stuck.size(), "thread"),
                         threads.front()->names.process, id.second),
             "See where each was blocked at the end, and take those locks in one order everywhere.",
             (end - since) * stuck.size(),
             Query{.weight = Weight::wait,
                   .filters = {{Key::thread, std::to_string(stuck.front()->names.tid)}},
                   .time = {since / kMicrosecond}}});
        return;
    }
}

void on_oversubscription(const ThreadLives& lives, Findings& findings) {
    Nanoseconds running = 0;
    Nanoseconds runnable = 0;
    for (const ThreadLife& life : lives.threads) {
        running += life.time.running;
        runnable += life.time.runnable;
    }
    const double percent = percent_of(runnable, running + runnable);
    if (percent < kPercentThatMatters || runnable < kTimeThatMatters) return;
    const auto wanted = static_cast<size_t>(std::lround(lives.usage.most_wanted));
    const std::string cause =
        wanted > 1 ? fmt::format("Up to {} wanted one at once", wanted) : "Other programs had the CPUs";
    findings.push_back(
        {"oversubscription",
         fmt::format("Threads stood in line for a CPU for {}, {} of the time that they could have run. {}.",
                     format_duration(runnable), format_percent(percent), cause),
         "Use no more busy threads than CPUs. Check the affinity (taskset -p), the cgroup's CPU limit, "
         "and what else runs on the machine.",
         runnable});
}

std::string hottest_serial_function(const Parts& parts, const ThreadLives& lives) {
    const Query& selection = lives.profile.query;
    const auto& stretches = lives.usage.serial;
    std::map<FrameId, uint64_t> weights;
    const auto add = [&](const WalkedSample& sample) {
        const auto next = std::upper_bound(stretches.begin(), stretches.end(),
                                           std::pair(sample.row.microseconds, UINT64_MAX));
        if (next != stretches.begin() && sample.row.microseconds < next[-1].second)
            weights[sample.frame] += sample.weight;
    };
    const Profile profile = walk_samples(parts,
                                         {.keys = {Key::function},
                                          .filters = selection.filters,
                                          .time = selection.time,
                                          .inlined = false,
                                          .callers = Callers::none},
                                         {.sample = add});
    const auto lighter = [](const auto& one, const auto& other) { return one.second < other.second; };
    return weights.empty()
               ? ""
               : frame_label(profile, std::max_element(weights.begin(), weights.end(), lighter)->first);
}

void on_serial_phase(const Parts& parts, const ThreadLives& lives, Findings& findings) {
    const CpuUsage& usage = lives.usage;
    uint64_t serial = 0;
    std::pair<uint64_t, uint64_t> longest;
    for (const auto& stretch : usage.serial) {
        serial += stretch.second - stretch.first;
        if (stretch.second - stretch.first > longest.second - longest.first) longest = stretch;
    }
    const double percent = percent_of(serial, serial + std::llround(usage.parallel));
    if (usage.parallel * kMicrosecond < kTimeThatMatters || percent < kPercentThatMatters ||
        serial * kMicrosecond < kTimeThatMatters)
        return;
    const std::string function = hottest_serial_function(parts, lives);
    findings.push_back(
        {"serial phase",
         fmt::format("For {}, {} of the busy time, only one thread had work{}.",
                     format_duration(serial * kMicrosecond), format_percent(percent),
                     function.empty() ? "" : ", most of all in " + function),
         fmt::format(
             "More CPUs cannot shorten that: speed it up, or share it out. For its longest stretch, run: "
             "sepia report top-down --time-filter {:.3f}:{:.3f}",
             to_seconds(longest.first * kMicrosecond), to_seconds(longest.second * kMicrosecond)),
         serial * kMicrosecond, Query{.time = {longest.first, longest.second}}});
}

bool is_openmp(const Profile& profile, const Frame& frame) {
    if (frame.module == kNone) return false;
    const std::string& module = profile.modules[frame.module].row.name;
    return module.starts_with("libgomp") || module.starts_with("libomp") || module.starts_with("libiomp") ||
           (frame.function != kNone && profile.functions[frame.function].row.name.starts_with("GOMP_"));
}

// Work is CPU time in what the runtime calls. The runtime's own is mostly spinning at barriers.
void on_openmp(const ThreadLives& lives, Findings& findings) {
    enum class Place : uint8_t { outside, runtime, work };
    const Profile& profile = lives.profile;
    const std::vector<Amount> running = lives.self(result::ThreadState::running);
    std::vector<Place> places(profile.nodes.size());
    std::map<std::pair<std::string, uint32_t>, std::map<uint32_t, Nanoseconds>> teams;  // By process and tid.
    for (NodeId node = 0; node < places.size(); ++node) {
        if (profile.nodes[node].parent == kNone) continue;
        const Frame& frame = profile.frames[profile.nodes[node].frame];
        const Place above = places[profile.nodes[node].parent];
        places[node] = is_openmp(profile, frame)                                    ? Place::runtime
                       : above == Place::runtime && !is_system_code(profile, frame) ? Place::work
                                                                                    : above;
        if (places[node] == Place::outside) continue;
        const Group& group = lives.group_of(node);
        teams[{group.host, group.pid}][group.tid] += places[node] == Place::work ? running[node].weight : 0;
    }
    for (const auto& [process, work] : teams) {
        const auto [least, most] =
            std::minmax_element(work.begin(), work.end(),
                                [](const auto& one, const auto& other) { return one.second < other.second; });
        Nanoseconds sum = 0;
        for (const auto& [tid, time] : work) sum += time;
        const Nanoseconds excess = most->second - sum / work.size();
        if (percent_of(excess, most->second) < kPercentThatMatters || excess < kTimeThatMatters) continue;
        findings.push_back(
            {"OpenMP imbalance",
             fmt::format(
                 "In parallel regions, thread {} worked for {}, and thread {} for {}. Even work among "
                 "the {} threads would save {}.",
                 most->first, format_duration(most->second), least->first, format_duration(least->second),
                 work.size(), format_duration(excess)),
             "Try schedule(dynamic) or schedule(guided), or divide the work by its cost.",
             excess * work.size()});
        return;
    }
}

void on_contention(const ThreadLives& lives, std::span<const WaitPlace> locks, Findings& findings) {
    Nanoseconds running = 0;
    for (const ThreadLife& life : lives.threads) running += life.time.running;
    for (const WaitPlace& lock : locks) {
        if (lock.time < kTimeThatMatters || percent_of(lock.time, running + lock.time) < kPercentThatMatters)
            return;
        const std::string type = lock_type(lives, lock.node);
        const Query samples{.weight = Weight::wait,
                            .filters = {{Key::label, lives.group_of(lock.node).labels[kLockLabel], false,
                                         result::waits::kLockKey}},
                            .time = lives.profile.query.time};
        if (type == result::waits::kGil) {
            findings.push_back(
                {"GIL contention",
                 fmt::format("{} waited {} for Python's global interpreter lock, mostly in {}.",
                             counted(lock.tids.size(), "thread"), format_duration(lock.time),
                             call_site(lives.profile, lock.node)),
                 "Only one thread runs Python at a time. Use processes or a free-threaded Python, or move "
                 "the work into native code that releases the lock.",
                 lock.time, samples});
            return;
        }
        if (type != "mutex" && type != "rwlock") continue;
        findings.push_back(
            {"lock contention",
             fmt::format("{} waited {} for the {} {}, mostly in {}.", counted(lock.tids.size(), "thread"),
                         format_duration(lock.time), type, lives.group_of(lock.node).labels[kLockLabel],
                         call_site(lives.profile, lock.node)),
             "Hold it for less long, and never across I/O or a sleep; or split it by the data that it "
             "guards.",
             lock.time, samples});
        return;
    }
}

}  // namespace

bool ended_blocked(const ThreadLife& life) {
    return life.last_wait != kNone && life.last_wait_end + kTimeToExit >= life.time.end;
}

Findings advise_on_waits(const Parts& parts, const ThreadLives& lives, std::span<const WaitPlace> locks) {
    Findings findings;
    // A filter could hide the one thread that still runs.
    if (lives.profile.query.filters.empty()) on_deadlock(lives, findings);
    if (findings.empty()) on_contention(lives, locks, findings);
    on_oversubscription(lives, findings);
    on_openmp(lives, findings);
    on_serial_phase(parts, lives, findings);
    return findings;
}

}  // namespace sepia::analyzer
