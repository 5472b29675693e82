#include "features/mpi/analysis/survey.h"

#include <algorithm>
#include <future>

#include "features/mpi/replay/clocks.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr size_t kWaitsInBatch = 32'768;

constexpr double kWaitingThatMatters = 0.02;  // Of the ranks' time.
constexpr Time kShortestWaitingThatMatters = 5 * kMillisecond;
constexpr double kTimesItsShare = 1.5;
constexpr double kLeastShare = 0.1;

class Surveyor final : public Listener {
public:
    Surveyor(const Job& job, Activities& activities)
        : tally(job), blame(job, activities), log(job), job_(job) {
        // Whether a site is selected is the same in every thread that has it.
        for (const JobThread& thread : job.threads) {
            const std::vector<uint32_t>& sites = job.parts[job.ranks[thread.rank].part].sites;
            for (size_t site = 0; site < thread.selected_sites.size(); ++site)
                is_left_out_[sites[site]] = !thread.selected_sites[site];
        }
    }

    void on_call(const CallStream& stream) override { tally.add(stream); }

    void on_wait(const Wait& wait) override {
        if (wait.time.cut_to(job_.range).length() == 0) return;
        waits_.push_back(wait);
        if (waits_.size() == kWaitsInBatch) hand_over(std::launch::async | std::launch::deferred);
    }

    void finish() {
        hand_over(std::launch::deferred);
        batch_.get();
        log.finish();
    }

    Tally tally;
    Blame blame;
    WaitLog log;

private:
    // Explaining waits takes about half as long as finding them, so another thread does it meanwhile. That
    // one alone uses `blame` and `log`, until `finish`.
    void hand_over(std::launch policy) {
        if (batch_.valid()) batch_.get();
        batch_ = std::async(policy, [this, waits = std::exchange(waits_, {})] {
            for (const Wait& wait : waits) {
                const bool is_selected = job_.threads[wait.thread].is_selected && !is_left_out_[wait.site];
                log.add(wait, is_selected);
                if (is_selected) blame.add(wait);
            }
        });
    }

    const Job& job_;
    std::vector<bool> is_left_out_ = std::vector<bool>(job_.sites.size());
    std::vector<Wait> waits_;
    std::future<void> batch_;  // Last, so that its thread ends first.
};

void find_efficiency(Survey& survey) {
    Period active{kNever, -kNever};
    double sum = 0;
    double most = 0;
    double ranks = 0;
    for (uint32_t rank = 0; rank < survey.job.ranks.size(); ++rank) {
        const RankSum& row = survey.sums.ranks[rank];
        if (!survey.job.ranks[rank].is_selected || row.active.length() == 0) continue;
        active = {std::min(active.from, row.active.from), std::max(active.to, row.active.to)};
        survey.rank_time = std::min(survey.rank_time + row.active.length(), kNever);
        sum += seconds_of(row.computing());
        most = std::max(most, seconds_of(row.computing()));
        ++ranks;
    }
    if (ranks != 0) survey.active = active;
    // The time of calls that are missing would count as computing.
    const bool lacks_calls =
        !survey.replayed.damage.empty() || std::ranges::any_of(survey.job.ranks, [](const JobRank& rank) {
            return rank.is_selected && rank.first_gap;
        });
    if (most != 0 && !lacks_calls)
        survey.efficiency = {sum / ranks / most, most / seconds_of(active.length())};
}

void find_culprit(Survey& survey, Time period) {
    if (survey.root_shares.empty() || survey.waiting == 0) return;
    const auto most = std::ranges::max_element(survey.root_shares);
    const auto rank = static_cast<uint32_t>(most - survey.root_shares.begin());
    const Delay delay = own_delay(survey.delays, rank);
    const bool matters = survey.waiting >= kShortestWaitingThatMatters &&
                         seconds_of(survey.waiting) >= kWaitingThatMatters * seconds_of(survey.rank_time);
    const double fair_share = 1 / static_cast<double>(survey.job.ranks.size());
    // Under a filter, it may have held up the selected ranks only through others.
    const bool is_direct = std::ranges::find(survey.delays, rank, &Delay::rank) != survey.delays.end();
    survey.culprit = {rank,
                      *most,
                      is_direct ? delay.site : kNone,
                      cause_of(delay, period),
                      share_off_cpu(delay),
                      matters && *most >= std::max(kTimesItsShare * fair_share, kLeastShare)};
}

void survey_calls(const Parts& parts, Survey& survey) {
    const Job& job = survey.job;
    Activities activities(job, parts);
    Surveyor surveyor(job, activities);
    survey.replayed = replay(job, surveyor, Depth::waits);
    surveyor.finish();
    survey.sums = surveyor.tally.finish();
    survey.wait_states = std::move(surveyor.blame.states);
    survey.delays = std::move(surveyor.blame.delays);
    survey.activities = activities.names();
    for (const WaitState& state : survey.wait_states)
        survey.waiting = std::min(survey.waiting + state.time, kNever);
    for (const Delay& delay : survey.delays)
        survey.delay_causes.push_back(cause_of(delay, activities.period()));
    find_efficiency(survey);

    Period whole;
    for (const JobRank& rank : job.ranks) whole.to = std::min(whole.to, job.whole_until(rank));
    survey.critical_path = critical_path(job, surveyor.log, survey.sums.ranks, whole, activities);
    std::erase_if(survey.critical_path,
                  [&job](const PathShare& share) { return !job.ranks[share.rank].is_selected; });
    Period waited = survey.active;
    for (const WaitState& state : survey.wait_states) waited.to = std::max(waited.to, state.longest.to);
    survey.root_shares = root_shares(job, surveyor.log, waited.cut_to(whole));
    find_culprit(survey, activities.period());
}

}  // namespace

Survey survey_job(const Parts& parts, const Query& query) {
    Survey survey{load_job(parts, query, Samples::read)};
    if (survey.job.ranks.empty()) return survey;
    survey.clock_correction = correct_clocks(survey.job);
    survey_calls(parts, survey);
    std::ranges::sort(survey.wait_states, {}, [](const WaitState& state) {
        return std::tuple(-state.time, state.rank, state.cause);
    });
    return survey;
}

}  // namespace sepia::analyzer::mpi
