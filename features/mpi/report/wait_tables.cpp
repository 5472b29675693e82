// The tables of who waited for whom, of the critical path, and of the ranks.
#include <algorithm>

#include "analyzer/render/numbers.h"
#include "features/mpi/report/sections.h"
#include "features/mpi/report/verdict.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr uint64_t kWaitsInText = 6;
constexpr uint64_t kPathRowsInText = 5;
constexpr uint64_t kRanksInText = 8;

constexpr const char* kWaitKinds[] = {"late sender", "late receiver", "wait at collective"};

Row row_of(const Survey& survey, const WaitState& state) {
    const Job& job = survey.job;
    const JobSite& site = job.sites[state.site.value];
    const JobSite& late_site = job.sites[survey.delays[state.delay.value].site];
    const std::optional<ActivityId>& cause = survey.delay_causes[state.delay.value];
    return {{seconds_of(state.time), uint64_t{job.ranks[state.rank].number},
             std::string(kWaitKinds[static_cast<size_t>(state.kind)]), site.call,
             uint64_t{job.ranks[state.cause].number}, cause ? Value(survey.activities[*cause]) : Value(),
             state.count, site.function, text_or_null(site.source_line), late_site.call,
             text_or_null(late_site.source_line), seconds_of(state.longest.from),
             seconds_of(state.longest.length())}};
}

}  // namespace

Section wait_section(const SharedSurvey& survey, const Request& request) {
    Section section{survey->job.ranks.empty() ? "" : "Who waited for whom", verdict_facts(*survey)};
    section.notes = trace_caveats(*survey);
    const size_t shown = rows_shown(survey->wait_states.size(), kWaitsInText, request, section);
    Table& table = section.table.emplace(Table{"wait_states"});
    table.columns = {{"seconds", "Time", Style::seconds},
                     {"rank", "Rank", Style::count},
                     {"kind", "Kind"},
                     {"call", "In"},
                     {"caused_by_rank", "For rank", Style::count},
                     {"function", "Which was in", Style::symbol},
                     {"waits"},
                     {"caller"},
                     {"source_line"},
                     {"caused_by_call"},
                     {"caused_by_source_line"},
                     {"start_seconds"},
                     {"longest_seconds"}};
    table.generate = [survey, shown](const RowVisitor& visit) {
        for (const WaitState& state : std::span(survey->wait_states).first(shown)) {
            if (!visit(row_of(*survey, state))) return;
        }
    };
    return section;
}

Section path_section(const Survey& survey, const Request& request) {
    Time length = 0;
    for (const PathShare& share : survey.critical_path) length += share.time;
    Section section{length == 0 ? "" : "Critical path",
                    {{"critical_path_seconds", length == 0 ? Value() : Value(seconds_of(length))}}};
    const size_t shown = rows_shown(survey.critical_path.size(), kPathRowsInText, request, section);
    Table& table = section.table.emplace(Table{"critical_path"});
    table.columns = {{"seconds", "Time", Style::seconds},
                     {"percent", "Share", Style::percent},
                     {"rank", "Rank", Style::count},
                     {"function", "Function", Style::symbol}};
    for (const PathShare& share : std::span(survey.critical_path).first(shown)) {
        table.rows.push_back(
            {{seconds_of(share.time), percent_of(share.time, length),
              uint64_t{survey.job.ranks[share.rank].number},
              share.activity == kNone ? "[not sampled]" : survey.activities[share.activity]}});
    }
    return section;
}

Section rank_section(const Survey& survey, const Request& request) {
    const Job& job = survey.job;
    std::vector<Time> waited(job.ranks.size());
    for (const WaitState& state : survey.wait_states) waited[state.rank] += state.time;
    std::vector<uint32_t> ranks;
    for (uint32_t rank = 0; rank < job.ranks.size(); ++rank) {
        if (job.ranks[rank].is_selected) ranks.push_back(rank);
    }
    std::ranges::stable_sort(ranks, std::greater(),
                             [&](uint32_t rank) { return survey.sums.ranks[rank].computing(); });
    Section section{ranks.empty() ? "" : "By rank, the busiest first"};
    ranks.resize(rows_shown(ranks.size(), kRanksInText, request, section));
    Table& table = section.table.emplace(Table{"by_rank"});
    table.columns = {{"rank", "Rank", Style::count},
                     {"computing_seconds", "Computing", Style::seconds},
                     {"mpi_seconds", "In MPI", Style::seconds},
                     {"wait_seconds", "Waited", Style::seconds},
                     {"caused_seconds", "Made wait", Style::seconds},
                     {"calls", "Calls", Style::count},
                     {"host", "Host"}};
    for (const uint32_t rank : ranks) {
        const RankSum& sum = survey.sums.ranks[rank];
        const double share = survey.root_shares.empty() ? 0 : survey.root_shares[rank];
        table.rows.push_back({{uint64_t{job.ranks[rank].number}, seconds_of(sum.computing()),
                               seconds_of(sum.in_mpi), seconds_of(waited[rank]),
                               share * seconds_of(survey.waiting), sum.calls, job.ranks[rank].host}});
    }
    return section;
}

}  // namespace sepia::analyzer::mpi
