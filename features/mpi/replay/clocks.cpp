// A message from host A that seems to take time T says: offset(B) >= offset(A) - T. Those are difference
// constraints, which Bellman and Ford's relaxation solves. They bound a late host from one side only, so the
// search starts from a guess: that ranks leave a barrier or a reduction together. One offset a host is tried
// first. Where clocks drift, each epoch of the run gets its own, and straight lines join them.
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

// Ranks leave a collective this far apart even by one clock.
constexpr Time kSkew = 20 * kMicrosecond;
constexpr size_t kGuessesKept = 15;

struct Bound {
    uint32_t from = 0;
    uint32_t to = 0;
    Time least = kNever;  // That anything took.
};

using Bounds = std::vector<Bound>;

// An even sample of them, however many come.
class Guesses {
public:
    void add(Time guess) {
        if (count_++ % every_ != 0) return;
        kept_.push_back(guess);
        if (kept_.size() <= 2 * kGuessesKept) return;
        for (size_t index = 0; index <= kGuessesKept; ++index) kept_[index] = kept_[2 * index];
        kept_.resize(kGuessesKept + 1);
        every_ *= 2;
    }

    std::optional<Time> median() const {
        std::vector<Time> sorted = kept_;
        std::ranges::sort(sorted);
        return sorted.empty() ? std::nullopt : std::optional(sorted[sorted.size() / 2]);
    }

private:
    std::vector<Time> kept_;
    uint64_t count_ = 0;
    uint64_t every_ = 1;
};

struct Epoch {
    Bounds bounds;
    FlatMap<uint32_t> places;      // Of the bounds.
    std::vector<Guesses> guesses;  // By clock: its offset from the reference.
};

class ClockEvidence final : public Listener {
public:
    ClockEvidence(const Job& job, Period run) : job_(job), from_(run.from) {
        for (const JobThread& thread : job.threads) clock_of_.push_back(job.ranks[thread.rank].clock);
        const size_t clocks = job.clocks.size();
        const size_t most = std::clamp<size_t>(kMostBounds / clocks / clocks, 1, kMostEpochs);
        epochs.assign(std::clamp<size_t>(run.length() / kShortestEpoch, 1, most),
                      {.guesses = std::vector<Guesses>(clocks)});
        step = run.length() / static_cast<Time>(epochs.size()) + 1;
    }

    void on_delivery(const Delivery& delivery) override {
        add(delivery.send, delivery.receive.thread, delivery.receive.time.to);
    }

    // Every rank ends it after every other began. The one that stayed least came last, whatever its clock.
    void on_meeting(std::span<const Arrival> arrivals) override {
        const Arrival& last =
            *std::ranges::min_element(arrivals, {}, [](auto& one) { return one.done - one.act.time.from; });
        const auto reference = std::ranges::find(arrivals, job_.ranks.front().clock,
                                                 [this](auto& one) { return clock_of_[one.act.thread]; });
        const bool leave_together = reference != arrivals.end() && job_.sites[last.act.site].blocks;
        for (const Arrival& arrival : arrivals) {
            add(last.act, arrival.act.thread, arrival.done);
            add(arrival.act, last.act.thread, last.done);
            if (leave_together)
                epoch_at(reference->done)
                    .guesses[clock_of_[arrival.act.thread]]
                    .add(reference->done - arrival.done);
        }
    }

    std::vector<Epoch> epochs;
    Time step = 1;

private:
    Epoch& epoch_at(Time time) {
        return epochs[std::clamp<Time>((time - from_) / step, 0, static_cast<Time>(epochs.size()) - 1)];
    }

    void add(const Act& cause, uint32_t thread, Time done) {
        const uint32_t from = clock_of_[cause.thread];
        const uint32_t to = clock_of_[thread];
        if (from == to) return;
        Epoch& epoch = epoch_at(done);
        Bound& bound = epoch.bounds[epoch.places.find_or_make(pair_key(from, to), [&] {
            epoch.bounds.push_back({from, to});
            return static_cast<uint32_t>(epoch.bounds.size() - 1);
        })];
        bound.least = std::min(bound.least, done - cause.time.from);
    }

    const Job& job_;
    Time from_;
    std::vector<uint32_t> clock_of_;  // By thread.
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

// One clock's guesses over the run, and whether they move steadily one way.
std::pair<Time, bool> guess_for_run(const std::vector<Epoch>& epochs, size_t clock) {
    std::vector<Time> guesses;
    for (const Epoch& epoch : epochs) {
        if (const std::optional<Time> guess = epoch.guesses[clock].median()) guesses.push_back(*guess);
    }
    if (guesses.empty()) return {0, false};
    double travelled = 0;
    for (size_t index = 1; index < guesses.size(); ++index)
        travelled += seconds_of(std::abs(guesses[index] - guesses[index - 1]));
    const Time moved = std::abs(guesses.back() - guesses.front());
    const bool drifts = guesses.size() > 2 && moved > kSkew && seconds_of(moved) > 0.8 * travelled;
    std::ranges::sort(guesses);
    const Time median = guesses[guesses.size() / 2];
    return {std::abs(median) > kSkew ? median : 0, drifts};
}

Bounds bounds_of_run(const std::vector<Epoch>& epochs) {
    std::map<std::pair<uint32_t, uint32_t>, Time> least;
    for (const Epoch& epoch : epochs) {
        for (const Bound& bound : epoch.bounds) {
            Time& time = least.try_emplace({bound.from, bound.to}, kNever).first->second;
            time = std::min(time, bound.least);
        }
    }
    Bounds all;
    for (const auto& [hosts, time] : least) all.push_back({hosts.first, hosts.second, time});
    return all;
}

std::vector<std::vector<Time>> offsets_by_epoch(const std::vector<Epoch>& epochs, size_t clocks,
                                                uint32_t reference) {
    std::vector<Time> offsets;
    bool is_steady = true;
    for (size_t clock = 0; clock < clocks; ++clock) {
        const auto [guess, drifts] = guess_for_run(epochs, clock);
        offsets.push_back(guess);
        is_steady &= !drifts;
    }
    if (std::vector<Time> steady = offsets; is_steady && relax(bounds_of_run(epochs), 0, steady))
        return {steady};

    const auto fit = [&](const Epoch& epoch) {
        const Time base = offsets[reference];
        for (size_t clock = 0; clock < clocks; ++clock)
            offsets[clock] = epoch.guesses[clock].median().value_or(offsets[clock] - base);
        return offsets = best_fit(epoch.bounds, offsets);
    };
    // Backwards first, so that early epochs with few messages start from what later ones know.
    std::for_each(epochs.rbegin(), epochs.rend(), fit);
    std::vector<std::vector<Time>> by_epoch;
    by_epoch.reserve(epochs.size());
    for (const Epoch& epoch : epochs) by_epoch.push_back(fit(epoch));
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
    ClockEvidence evidence(job, run);
    replay(job, evidence, Depth::messages_between_hosts);
    const std::vector<std::vector<Time>> by_epoch =
        offsets_by_epoch(evidence.epochs, job.clocks.size(), job.ranks.front().clock);

    Time most = 0;
    for (size_t clock = 0; clock < job.clocks.size(); ++clock) {
        const Time rough = job.clocks[clock].offsets.front();
        Correction& correction =
            job.clocks[clock] = {{}, run.from + evidence.step / 2 - rough, evidence.step};
        for (const std::vector<Time>& offsets : by_epoch) {
            correction.offsets.push_back(rough + offsets[clock] - offsets[job.ranks.front().clock]);
            most = std::max(most, std::abs(correction.offsets.back()));
        }
    }
    return most;
}

}  // namespace sepia::analyzer::mpi
