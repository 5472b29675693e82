// The head of `report mpi`: the job in figures, and what its trace lacks.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/query/rank_roll.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "features/mpi/report/sections.h"
#include "features/mpi/report/verdict.h"

namespace sepia::analyzer::mpi {
namespace {

void add_job_facts(const Survey& survey, std::vector<Fact>& facts) {
    const Job& job = survey.job;
    std::set<std::string> hosts;
    uint64_t calls = 0;
    double in_mpi = 0;
    for (uint32_t rank = 0; rank < job.ranks.size(); ++rank) {
        hosts.insert(job.ranks[rank].host);
        calls += survey.sums.ranks[rank].calls;
        if (job.ranks[rank].is_selected) in_mpi += seconds_of(survey.sums.ranks[rank].in_mpi);
    }
    const std::string of_all =
        job.world_size == job.ranks.size() ? "" : " of " + format_count(job.world_size);
    const double percent = survey.rank_time == 0 ? 0 : 100 * in_mpi / seconds_of(survey.rank_time);
    const double elapsed = seconds_of(survey.active.length());
    facts.insert(
        facts.end(),
        {{"ranks", uint64_t{job.ranks.size()}, "Ranks",
          fmt::format("{}{}, on {}{}", format_count(job.ranks.size()), of_all, counted(hosts.size(), "host"),
                      job.library.empty() ? "" : ", with " + job.library)},
         {"library", text_or_null(job.library)},
         {"elapsed_seconds", elapsed, "Elapsed",
          format_seconds(elapsed) + ", without MPI_Init and MPI_Finalize"},
         {"calls", calls, "In MPI",
          fmt::format("{} of the ranks' time, in {}", format_percent(percent), counted(calls, "call"))},
         {"mpi_seconds", in_mpi},
         {"mpi_percent", percent}});
}

void add_message_facts(const Survey& survey, std::vector<Fact>& facts) {
    Traffic all;
    for (const Traffic& size : survey.sums.sizes)
        all = {0, 0, all.count + size.count, all.bytes + size.bytes};
    const MessageCounts& counts = survey.replayed.messages;
    const uint64_t unmatched = counts.unmatched_sends + counts.unmatched_receives;
    const bool are_all_matched = counts.matched != 0 && unmatched + counts.unchecked_sends == 0;
    facts.insert(facts.end(),
                 {{"sent_messages", all.count, "Messages",
                   fmt::format("{}, of {}{}", format_count(all.count), format_value(all.bytes, Style::bytes),
                               are_all_matched ? "; all are matched with a receive" : "")},
                  {"sent_bytes", all.bytes},
                  {"matched_messages", counts.matched},
                  {"unmatched_messages", unmatched},
                  {"unmatched_sends", counts.unmatched_sends},
                  {"unmatched_receives", counts.unmatched_receives},
                  {"unchecked_sends", counts.unchecked_sends},
                  {"received_before_sent", counts.received_early}});
    if (survey.job.clocks.size() < 2) return facts.push_back({"clock_correction_seconds", Value()});
    const double most = seconds_of(survey.clock_correction);
    facts.push_back(
        {"clock_correction_seconds", most, "Clocks",
         most == 0 ? "the hosts' agree with their messages"
                   : fmt::format("corrected by up to {:.3f} ms, to agree with the messages", 1e3 * most)});
}

// The ranks that have such a time, and the earliest.
std::pair<std::vector<uint32_t>, std::optional<double>> ranks_with(const Job& job,
                                                                   std::optional<Time> JobRank::*member) {
    std::vector<uint32_t> numbers;
    Time first = kNever;
    for (const JobRank& rank : job.ranks) {
        const std::optional<Time>& time = rank.*member;
        if (!time) continue;
        numbers.push_back(rank.number);
        first = std::min(first, job.corrected(rank, *time));
    }
    return {numbers, numbers.empty() ? std::nullopt : std::optional(seconds_of(first))};
}

void warn_of_matching(const Survey& survey, Notes& notes) {
    const MessageCounts& counts = survey.replayed.messages;
    if (counts.unmatched_sends + counts.unmatched_receives != 0) {
        notes.push_back(warning(fmt::format(
            "Unmatched: {} that no rank received, and {} with no send in the trace.",
            counted(counts.unmatched_sends, "send"), counted(counts.unmatched_receives, "receive"))));
    }
    if (counts.received_early != 0) {
        notes.push_back(warning(fmt::format(
            "By the clocks, even corrected, {} of {} came before being sent. Waits of a few microseconds are "
            "not to be trusted.",
            format_count(counts.received_early), counted(counts.matched, "message"))));
    }
}

}  // namespace

Notes trace_caveats(const Survey& survey) {
    const Job& job = survey.job;
    Notes notes = survey.replayed.damage;
    if (const auto [ranks, from] = ranks_with(job, &JobRank::cutoff); from) {
        const bool filters_code = std::ranges::any_of(
            job.threads, [](const JobThread& thread) { return !thread.selected_sites.empty(); });
        notes.push_back(warning(
            fmt::format("The trace reached its size limit at {}, on {}. {} Waits, the critical path and the "
                        "timeline end there.",
                        format_seconds(*from), ranks_text(ranks),
                        survey.sums.lacks_totals
                            ? "Later calls are totals with no times, which this range of time leaves out."
                        : filters_code ? "Calls and bytes are exact totals of the whole run. Later messages "
                                         "have no caller, so this filter leaves them out."
                                       : "Calls, bytes and messages are exact totals of the whole run.")));
    }
    if (const auto [ranks, from] = ranks_with(job, &JobRank::first_gap); from) {
        notes.push_back(
            warning(fmt::format("Calls of {} were lost, first at {}. Counts are too low, and later messages "
                                "there are not matched.",
                                ranks_text(ranks), format_seconds(*from))));
    }
    if (!job.ranks.empty() && job.ranks.size() < job.world_size) {
        notes.push_back(warning(fmt::format(
            "{} of the {} ranks are traced. Waits for the others are missing, or go to a traced rank "
            "that was late too.",
            format_count(job.ranks.size()), format_count(job.world_size))));
    }
    warn_of_matching(survey, notes);
    return notes;
}

Section overview_section(const Parts& parts, const Survey& survey, const Request& request) {
    Section section{"MPI", {{"result", parts.name(), "Result"}}};
    section.notes = survey.job.notes;
    if (survey.job.ranks.empty()) {
        section.facts.push_back({"ranks", uint64_t{0}});
        section.notes.push_back(
            warning("No rank has a trace. The CPU samples are in: sepia report hotspots"));
        return section;
    }
    add_job_facts(survey, section.facts);
    add_message_facts(survey, section.facts);
    section.facts.push_back(
        {"totals_from_seconds", value_or_null(ranks_with(survey.job, &JobRank::cutoff).second)});
    if (const std::string terms = selection_terms(request.query); !terms.empty())
        section.facts.push_back({.label = "Filter", .text = terms});
    if (std::ranges::none_of(survey.sums.sites, [](const SiteSum& sum) { return sum.calls + sum.time != 0; }))
        section.notes.push_back(warning("No call passes the filters and lies in the range of time."));
    return section;
}

size_t rows_shown(size_t count, uint64_t for_text, const Request& request, Section& section) {
    const size_t shown = std::min<uint64_t>(count, request.row_limit(for_text));
    if (shown < count)
        section.title += fmt::format(" ({} of {}; --limit 0 shows all)", shown, format_count(count));
    return shown;
}

}  // namespace sepia::analyzer::mpi
