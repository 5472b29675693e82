// A message from host A that seems to take time T says: offset(B) >= offset(A) - T. Those are difference
// constraints, which Bellman and Ford's relaxation solves. One offset a host is tried first. Where clocks
// drift so that none will do, each epoch of the run gets its own, and straight lines join them.
#include "features/mpi/replay/clocks.h"

#include <algorithm>
#include <map>

#include "features/mpi/replay/replay.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr size_t kMostEpochs = 64;
constexpr size_t kMostBounds = 2'000'000;
constexpr size_t kMostRelaxations = 5'000'000;
constexpr Time kShortestEpoch = 100 * kMillisecond;

// Ranks leave MPI_Init closer together than this, so a greater distance is their clocks'.
constexpr Time kFarApart = 5 * kSecond;

struct Bound {
    uint32_t from = 0;
    uint32_t to = 0;
    Time least = kNever;  // That anything took.
};

using Bounds = std::vector<Bound>;

class QuickestMessages final : public Listener {
public:
    QuickestMessages(const Job& job, Period run) : from_(run.from) {
        for (const JobThread& thread : job.threads) clock_of_.push_back(job.ranks[thread.rank].clock);
        const size_t most =
            std::clamp<size_t>(kMostBounds / job.clocks.size() / job.clocks.size(), 1, kMostEpochs);
        epochs.resize(std::clamp<size_t>(run.length() / kShortestEpoch, 1, most));
        places_.resize(epochs.size());
        step = run.length() / static_cast<Time>(epochs.size()) + 1;
    }

    void on_delivery(const Delivery& delivery) override {
        add(delivery.send, delivery.receive.thread, delivery.receive.time.to);
    }

    // Every rank ends it after every other began. These few pairs bound each host from both sides.
    void on_meeting(std::span<const Arrival> arrivals) override {
        const Arrival& last =
            *std::ranges::max_element(arrivals, {}, [](auto& one) { return one.act.time.from; });
        const Arrival& hub =
            *std::ranges::min_element(arrivals, {}, [](auto& one) { return one.act.thread; });
        for (const Arrival& arrival : arrivals) {
            add(last.act, arrival.act.thread, arrival.done);
            add(hub.act, arrival.act.thread, arrival.done);
            add(arrival.act, hub.act.thread, hub.done);
        }
    }

    std::vector<Bounds> epochs;
    Time step = 1;

private:
    void add(const Act& cause, uint32_t thread, Time done) {
        const uint32_t from = clock_of_[cause.thread];
        const uint32_t to = clock_of_[thread];
        if (from == to) return;
        const size_t epoch = std::clamp<Time>((done - from_) / step, 0, static_cast<Time>(epochs.size()) - 1);
        Bounds& bounds = epochs[epoch];
        const uint32_t place = places_[epoch].find_or_make(pair_key(from, to), [&] {
            bounds.push_back({from, to});
            return static_cast<uint32_t>(bounds.size() - 1);
        });
        bounds[place].least = std::min(bounds[place].least, done - cause.time.from);
    }

    Time from_;
    std::vector<uint32_t> clock_of_;  // By thread.
    std::vector<FlatMap<uint32_t>> places_;
};

// Raises offsets as little as it can. False where the bounds, each loosened by `slack`, contradict each
// other.
bool relax(const Bounds& bounds, Time slack, std::vector<Time>& offsets) {
    const size_t rounds =
        std::min(offsets.size(), std::max<size_t>(kMostRelaxations / (bounds.size() + 1), 16));
    for (size_t round = 0; round <= rounds; ++round) {
        bool has_moved = false;
        for (const Bound& bound : bounds) {
            const Time least = offsets[bound.from] - bound.least - slack;
            if (least <= offsets[bound.to]) continue;
            if (least > kNever / 8) return false;
            offsets[bound.to] = least;
            has_moved = true;
        }
        if (!has_moved) return true;
    }
    return false;
}

// With about the least slack that has a solution.
std::vector<Time> best_fit(const Bounds& bounds, const std::vector<Time>& start) {
    for (Time slack = 0; slack < kNever / 8; slack += slack / 4 + 50) {
        std::vector<Time> offsets = start;
        if (relax(bounds, slack, offsets)) return offsets;
    }
    return start;
}

// Else a host that is minutes off would be replayed all before or after the others, with all its messages in
// memory.
void align_roughly(Job& job) {
    std::map<uint32_t, Time> initialized;
    for (const JobRank& rank : job.ranks) {
        if (rank.threads.empty() || initialized.contains(rank.clock)) continue;
        CallStream stream(job, rank.threads.front());
        for (int calls = 0; calls < 64 && stream.next(); ++calls) {
            if (job.sites[stream.site()].role == Role::init)
                initialized.emplace(rank.clock, stream.time().to);
        }
    }
    const auto reference = initialized.find(job.ranks.front().clock);
    if (reference == initialized.end()) return;
    for (const auto& [clock, time] : initialized) {
        if (std::abs(time - reference->second) > kFarApart)
            job.clocks[clock].offsets = {reference->second - time};
    }
}

std::vector<std::vector<Time>> offsets_by_epoch(const std::vector<Bounds>& epochs, size_t clocks) {
    std::map<std::pair<uint32_t, uint32_t>, Time> least;
    for (const Bounds& bounds : epochs) {
        for (const Bound& bound : bounds) {
            Time& time = least.try_emplace({bound.from, bound.to}, kNever).first->second;
            time = std::min(time, bound.least);
        }
    }
    Bounds all;
    for (const auto& [hosts, time] : least) all.push_back({hosts.first, hosts.second, time});
    std::vector<Time> offsets(clocks);
    if (relax(all, 0, offsets)) return {offsets};

    // Backwards first, so that early epochs with few messages start from what later ones know.
    offsets.assign(clocks, 0);
    for (size_t epoch = epochs.size(); epoch-- > 0;) offsets = best_fit(epochs[epoch], offsets);
    std::vector<std::vector<Time>> by_epoch;
    for (const Bounds& bounds : epochs) by_epoch.push_back(offsets = best_fit(bounds, offsets));
    return by_epoch;
}

}  // namespace

Time correct_clocks(Job& job) {
    if (job.clocks.size() < 2) return 0;
    align_roughly(job);
    Period run{kNever, -kNever};
    for (const JobRank& rank : job.ranks)
        run = {std::min(run.from, job.corrected(rank, rank.run.from)),
               std::max(run.to, job.corrected(rank, rank.run.to))};
    QuickestMessages quickest(job, run);
    replay(job, quickest, Waits::ignored);
    const std::vector<std::vector<Time>> by_epoch = offsets_by_epoch(quickest.epochs, job.clocks.size());

    Time most = 0;
    for (size_t clock = 0; clock < job.clocks.size(); ++clock) {
        const Time rough = job.clocks[clock].offsets.front();
        Correction& correction =
            job.clocks[clock] = {{}, run.from + quickest.step / 2 - rough, quickest.step};
        for (const std::vector<Time>& offsets : by_epoch) {
            correction.offsets.push_back(rough + offsets[clock] - offsets[job.ranks.front().clock]);
            most = std::max(most, std::abs(correction.offsets.back()));
        }
    }
    return most;
}

}  // namespace sepia::analyzer::mpi
