#include "features/mpi/analysis/blame.h"

#include <algorithm>
#include <map>

namespace sepia::analyzer::mpi {
namespace {

// Times the length of a wait. To look further back would cost much, to explain under 1% of the time.
constexpr Time kFurthestBack = 100;

constexpr Time kFewestSamples = 3;

}  // namespace

void Blame::compare(const Wait& wait, uint32_t delay) {
    auto& excess = delays[delay].excess;
    const auto add_samples = [&](uint32_t thread, Period period, Time sign) {
        activities_.for_each_in(thread, period, [&](ActivityId activity, Time time) {
            const uint32_t place = excess_ids_.find_or_make(pair_key(delay, activity), [&] {
                excess.emplace_back(activity, 0);
                return static_cast<uint32_t>(excess.size() - 1);
            });
            excess[place].second += sign * time;
        });
    };
    const Time reach = std::min(wait.time.length(), kNever / 8 / kFurthestBack) * kFurthestBack;
    const Time since = std::max(wait.last_met, wait.time.from - reach);
    add_samples(wait.cause, {since, wait.time.to}, 1);
    add_samples(wait.thread, {since, wait.time.from}, -1);
}

void Blame::add(const Wait& wait) {
    const Period time = wait.time.cut_to(job_.range);
    if (time.length() == 0) return;
    const uint32_t rank = job_.threads[wait.thread].rank;
    const uint32_t cause = job_.threads[wait.cause].rank;
    const uint32_t delay = delay_ids_.find_or_make(pair_key(cause, wait.cause_site), [&] {
        delays.push_back({cause, wait.cause_site});
        return static_cast<uint32_t>(delays.size() - 1);
    });
    delays[delay].waited += wait.time.length();
    compare(wait, delay);

    const uint64_t key = pair_key(rank << 2 | static_cast<uint32_t>(wait.kind), cause);
    WaitState& state = states[state_ids_.find_or_make(key, [&] {
        states.push_back({wait.kind, rank, cause});
        return static_cast<uint32_t>(states.size() - 1);
    })];
    ++state.count;
    state.time += time.length();
    if (time.length() > state.longest.length()) state.longest = time;
    state.site.add(wait.site, time.length());
    state.delay.add(delay, time.length());
}

double share_off_cpu(const Delay& delay) {
    Time on_cpu = 0;
    for (const auto& [activity, time] : delay.excess) on_cpu += time;
    return delay.waited == 0 ? 0 : std::clamp(1 - seconds_of(on_cpu) / seconds_of(delay.waited), 0.0, 1.0);
}

std::optional<ActivityId> cause_of(const Delay& delay, Time period) {
    if (period == 0 || delay.waited < kFewestSamples * period) return std::nullopt;
    std::pair<ActivityId, Time> most{kOffCpu, 0};
    for (const auto& entry : delay.excess) most = entry.second > most.second ? entry : most;
    // Ranks that share a CPU are off it for most of any delay, so a function needs only a small part.
    if (most.second >= std::max(kFewestSamples * period, delay.waited / 20)) return most.first;
    return share_off_cpu(delay) > 0.75 ? std::optional(kOffCpu) : std::nullopt;
}

Delay own_delay(std::span<const Delay> delays, uint32_t rank) {
    Delay own{rank};
    std::map<ActivityId, Time> excess;
    Time longest = 0;
    for (const Delay& delay : delays) {
        if (delay.rank != rank) continue;
        Time waited = delay.waited;
        for (const auto& [activity, time] : delay.excess) {
            if (activity == kInMpi) {
                waited -= std::clamp<Time>(time, 0, waited);
            } else {
                excess[activity] += time;
            }
        }
        own.waited += waited;
        if (waited >= longest) own.site = delay.site;
        longest = std::max(longest, waited);
    }
    own.excess.assign(excess.begin(), excess.end());
    return own;
}

}  // namespace sepia::analyzer::mpi
