#include "features/mpi/analysis/chains.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace sepia::analyzer::mpi {
namespace {

constexpr size_t kLooks = 100'000;  // Of all threads together.
constexpr size_t kFewestMoments = 100;
constexpr int kLongestChain = 512;

struct PathOnRank {
    Time time = 0;
    std::map<ActivityId, Time> sampled;
};

// The time on the path is exact, and its samples say how to share it out.
void add_shares(uint32_t rank, const PathOnRank& path, Time period, std::vector<PathShare>& shares) {
    Time sampled = 0;
    for (const auto& [activity, time] : path.sampled) sampled += time;
    // Samples are missing by chance too: short stretches get some or none.
    const double chance = 3 * std::sqrt(static_cast<double>(path.time) * static_cast<double>(period));
    const bool was_off_cpu = static_cast<double>(path.time - sampled) > chance && period != 0;
    if (sampled == 0) return shares.push_back({rank, was_off_cpu ? kOffCpu : kNone, path.time});
    if (was_off_cpu) shares.push_back({rank, kOffCpu, path.time - sampled});
    const double scale = was_off_cpu ? 1 : static_cast<double>(path.time) / static_cast<double>(sampled);
    for (const auto& [activity, time] : path.sampled)
        shares.push_back({rank, activity, static_cast<Time>(static_cast<double>(time) * scale)});
}

// The thread whose own work made `thread` wait at that time. One that was late because it had to wait itself,
// then or since the two last met, passes the blame on.
uint32_t root_of(WaitsBackwards& waits, uint32_t thread, LoggedWait wait, Time time) {
    for (int links = 0; links < kLongestChain; ++links) {
        const std::optional<LoggedWait> earlier = waits.last_before(wait.cause, time);
        if (!earlier || earlier->cause == thread) break;
        if (earlier->to() < time) {
            const auto since_met = [&wait](const std::optional<LoggedWait>& other) {
                return other ? Period{std::max(other->from(), wait.last_met()), other->to()}.length() : 0;
            };
            const Time into = time - wait.from();
            if (into >= since_met(earlier) - since_met(waits.last_before(thread, wait.from()))) break;
            time = earlier->to() - into;
        }
        thread = std::exchange(wait, *earlier).cause;
    }
    return wait.cause;
}

}  // namespace

std::vector<PathShare> critical_path(const Job& job, const WaitLog& log, std::span<const RankSum> ranks,
                                     Period whole, Activities& activities) {
    uint32_t thread = kNone;
    Time time = -kNever;
    for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
        const Period active = ranks[rank].active.cut_to(whole);
        if (job.ranks[rank].threads.empty() || active.length() == 0 || active.to <= time) continue;
        thread = job.ranks[rank].threads.front();
        time = active.to;
    }
    WaitsBackwards waits(log);
    std::vector<PathOnRank> paths(ranks.size());
    while (thread != kNone) {
        const uint32_t rank = job.threads[thread].rank;
        waits.forget_from(thread, time);
        const std::optional<LoggedWait> wait = waits.last_before(thread, time);
        const Time start = ranks[rank].active.from;
        const Period stretch{std::min(time, wait ? std::max(wait->to(), start) : start), time};
        PathOnRank& path = paths[rank];
        path.time += stretch.length();
        activities.for_each_in(
            thread, stretch, [&path](ActivityId activity, Time weight) { path.sampled[activity] += weight; });
        if (!wait || wait->to() <= start) break;
        time = stretch.from;
        // Clocks that are off could lead back here at the same moment.
        waits.forget_from(thread, wait->from());
        thread = wait->cause;
    }
    std::vector<PathShare> shares;
    for (uint32_t rank = 0; rank < paths.size(); ++rank) {
        if (paths[rank].time != 0) add_shares(rank, paths[rank], activities.period(), shares);
    }
    std::ranges::stable_sort(shares, std::greater(), &PathShare::time);
    return shares;
}

std::vector<double> root_shares(const Job& job, const WaitLog& log, Period period) {
    const size_t moments = std::max(kLooks / (job.threads.size() + 1), kFewestMoments);
    const double step = static_cast<double>(period.length()) / static_cast<double>(moments);
    const auto time_at = [&](double place) { return period.from + static_cast<Time>(step * place); };
    WaitsBackwards waits(log);
    std::vector<double> shares(job.ranks.size());
    double all = 0;
    double within = 0;
    for (size_t moment = moments; moment-- > 0;) {
        const auto place = static_cast<double>(moment);
        for (uint32_t thread = 0; thread < job.threads.size(); ++thread)
            waits.forget_from(thread, time_at(place + 1));
        for (uint32_t thread = 0; thread < job.threads.size(); ++thread) {
            if (!job.threads[thread].is_selected) continue;
            // Each lies elsewhere in its step, so that they cannot keep time with a loop.
            within = std::fmod(within + std::numbers::phi, 1);
            const Time time = time_at(place + within);
            const std::optional<LoggedWait> wait = waits.last_before(thread, time);
            if (!wait || wait->to() < time || !wait->is_selected) continue;
            ++shares[job.threads[root_of(waits, thread, *wait, time)].rank];
            ++all;
        }
    }
    if (all == 0) return {};
    for (double& share : shares) share /= all;
    return shares;
}

}  // namespace sepia::analyzer::mpi
