#include "features/mpi/report/verdict.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr double kShareWorthAdvice = 0.1;  // Of the ranks' time.
constexpr Time kTimeWorthAdvice = 50 * kMillisecond;
constexpr double kOffCpuWorthTelling = 0.4;
constexpr double kMostlyOffCpu = 0.75;
constexpr uint32_t kSmallSizeClass = 10;  // Below 1 KiB.
constexpr uint64_t kManyMessages = 10'000;

bool names_function(const Culprit& culprit) {
    return culprit.activity && *culprit.activity != kOffCpu;
}

// "rank 2, in solve"
std::string describe_culprit(const Survey& survey, const Culprit& culprit) {
    std::string rank = fmt::format("rank {}", survey.job.ranks[culprit.rank].number);
    if (names_function(culprit)) return fmt::format("{}, in {}", rank, survey.activities[*culprit.activity]);
    if (culprit.site == kNone) return rank;
    const JobSite& site = survey.job.sites[culprit.site];
    return fmt::format("{}, {}before its {} in {}", rank,
                       culprit.activity ? "off the CPU (asleep, in I/O or preempted) " : "", site.call,
                       place_of(site));
}

std::string describe_waiting(const Survey& survey) {
    return fmt::format("{} of waiting ({} of the ranks' time)", format_seconds(seconds_of(survey.waiting)),
                       format_percent(std::min(percent_of(survey.waiting, survey.rank_time), 100.0)));
}

Fact late_rank_fact(const Survey& survey) {
    Fact fact{"late_rank", Value(), survey.job.ranks.empty() ? "" : "Late rank",
              "none: no call that returned had waited for another rank"};
    if (survey.waiting != 0) fact.text = "none stands out in " + describe_waiting(survey);
    if (!survey.culprit) return fact;
    const Culprit& culprit = *survey.culprit;
    const std::string share = format_percent(100 * culprit.share);
    if (culprit.stands_out) {
        fact.value = uint64_t{survey.job.ranks[culprit.rank].number};
        fact.text = fmt::format("{}. It caused {} of the {}.", describe_culprit(survey, culprit), share,
                                describe_waiting(survey));
        if (names_function(culprit) && culprit.off_cpu > kOffCpuWorthTelling) {
            fact.text +=
                fmt::format(" For {:.0f}% of its delay it was off the CPU: preempted, asleep or in I/O.",
                            100 * culprit.off_cpu);
        }
    } else if (names_function(culprit)) {
        fact.text += fmt::format(". The most, {}, is for {}.", share, describe_culprit(survey, culprit));
    }
    return fact;
}

bool is_worth_advice(const Survey& survey, Time time) {
    return time >= kTimeWorthAdvice && seconds_of(time) >= kShareWorthAdvice * seconds_of(survey.rank_time);
}

void add_waiting(const Survey& survey, std::vector<Finding>& findings) {
    if (!survey.culprit || !is_worth_advice(survey, survey.waiting)) return;
    const Culprit& culprit = *survey.culprit;
    if (culprit.stands_out) {
        const JobSite site = culprit.site == kNone ? JobSite() : survey.job.sites[culprit.site];
        const bool is_named = names_function(culprit);
        return findings.push_back(
            {"late-rank",
             fmt::format("The late one is {}. It caused {} of the {}.", describe_culprit(survey, culprit),
                         format_percent(100 * culprit.share), describe_waiting(survey)),
             is_named ? survey.activities[*culprit.activity] : site.function,
             is_named ? "" : site.source_line, culprit.share * seconds_of(survey.waiting),
             culprit.activity && culprit.off_cpu > kMostlyOffCpu
                 ? "See that each rank has a CPU to itself. If so, 'collect "
                   "threading' shows what it blocks on."
                 : "Give that rank less of this work, or make it quicker. 'sepia "
                   "report mpi' shows who waits where."});
    }
    const JobSite& site = survey.job.sites[survey.wait_states.front().site.value];
    findings.push_back(
        {"mpi-waiting",
         fmt::format("The ranks take turns at being late, for {}, as in {}.", describe_waiting(survey),
                     site.call),
         site.function, site.source_line, seconds_of(survey.waiting),
         "See that each rank has a CPU to itself. Then synchronise less often, or start transfers early with "
         "non-blocking calls."});
}

void add_small_messages(const Survey& survey, std::vector<Finding>& findings) {
    uint64_t small = 0;
    uint64_t all = 0;
    for (uint32_t size = 0; size < survey.sums.sizes.size(); ++size) {
        all += survey.sums.sizes[size].count;
        if (size <= kSmallSizeClass) small += survey.sums.sizes[size].count;
    }
    if (small < kManyMessages || small < all - all / 10) return;
    Time in_calls = 0;
    uint32_t busiest = kNone;
    for (uint32_t site = 0; site < survey.job.sites.size(); ++site) {
        const Role role = survey.job.sites[site].role;
        if (role < Role::send || role > Role::wait) continue;
        in_calls += static_cast<Time>(survey.sums.sites[site].time);
        const bool sends = role < Role::receive || role == Role::send_receive || role == Role::start;
        if (sends && (busiest == kNone || survey.sums.sites[site].calls > survey.sums.sites[busiest].calls))
            busiest = site;
    }
    for (const WaitState& state : survey.wait_states)
        in_calls -= state.kind == WaitKind::collective ? 0 : state.time;
    // Past a cutoff, waiting cannot be told from the rest.
    if (busiest == kNone || survey.replayed.messages.matched < all / 2 || !is_worth_advice(survey, in_calls))
        return;
    const JobSite& site = survey.job.sites[busiest];
    findings.push_back(
        {"small-messages",
         fmt::format("{} of {} are under 1 KiB, and their calls take {} beyond waiting.", format_count(small),
                     counted(all, "message"), format_seconds(seconds_of(in_calls))),
         site.function, site.source_line, seconds_of(in_calls),
         "Pack what goes to one rank into fewer, larger messages."});
}

}  // namespace

std::vector<Fact> verdict_facts(const Survey& survey) {
    const bool is_named = survey.culprit && survey.culprit->stands_out && survey.culprit->activity;
    std::vector<Fact> facts = {
        late_rank_fact(survey),
        {"late_function", is_named ? Value(survey.activities[*survey.culprit->activity]) : Value()},
        {"wait_seconds", survey.job.ranks.empty() ? Value() : Value(seconds_of(survey.waiting))}};
    if (!survey.efficiency) {
        facts.insert(facts.end(), {{"load_balance"}, {"communication_efficiency"}, {"parallel_efficiency"}});
        return facts;
    }
    const auto [balance, communication] = *survey.efficiency;
    facts.insert(facts.end(),
                 {{"load_balance", balance},
                  {"communication_efficiency", communication},
                  {"parallel_efficiency", balance * communication, "Efficiency",
                   fmt::format("{} = load balance {} x communication {}",
                               format_percent(100 * balance * communication), format_percent(100 * balance),
                               format_percent(100 * communication))}});
    return facts;
}

std::vector<Finding> find_faults(const Parts& parts, const Query& query) {
    std::vector<Finding> findings;
    if (!std::ranges::all_of(query.filters, applies_to_calls) || !has_mpi_trace(parts)) return findings;
    const Survey survey = survey_job(parts, query);
    if (const std::string ring = describe_deadlock(survey); !ring.empty()) {
        findings.push_back({.kind = "mpi-deadlock",
                            .evidence = fmt::format("The job is deadlocked: {}.", ring),
                            .action = "Let one of them go first, or use MPI_Sendrecv or non-blocking calls. "
                                      "'sepia report mpi' has each rank's call."});
    }
    add_waiting(survey, findings);
    add_small_messages(survey, findings);
    return findings;
}

}  // namespace sepia::analyzer::mpi
