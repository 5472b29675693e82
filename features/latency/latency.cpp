#include "features/latency/latency.h"

#include <fmt/format.h>

#include "analyzer/query/event_choice.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "features/latency/offered.h"
#include "features/latency/tables.h"

namespace sepia::analyzer::latency {
namespace {

constexpr uint64_t kLongestInText = 5;
constexpr uint64_t kLongestInData = 100;

Section overview(const Parts& parts, const Query& query, const Findings& findings) {
    uint64_t waits = 0;
    bool is_counted = findings.has_waits;
    Nanoseconds waiting = 0;
    Nanoseconds idle = 0;
    for (const Site& site : findings.sites) {
        (site.is_idle ? idle : waiting) += site.total;
        if (site.is_idle) continue;
        waits += site.lengths.count();
        is_counted &= site.is_counted;
    }
    const auto if_measured = [&findings](Nanoseconds time) {
        return findings.has_waits ? Value(to_seconds(time)) : Value();
    };
    Section section{
        "Latency",
        {{"result", parts.name(), "Result"},
         {"elapsed_seconds", to_seconds(findings.elapsed), "Elapsed", format_duration(findings.elapsed)},
         {"waits", is_counted ? Value(waits) : Value()},
         {"wait_seconds", if_measured(waiting), findings.has_waits ? "Waiting" : "",
          fmt::format("{}{}; and {} idle", format_duration(waiting),
                      is_counted ? " in " + counted(waits, "wait") : "", format_duration(idle))},
         {"idle_seconds", if_measured(idle)}}};
    if (const std::string terms = selection_terms(query); !terms.empty())
        section.facts.push_back({.label = "Filter", .text = terms});
    section.notes = findings.warnings;
    return section;
}

Section legend(const Findings& findings) {
    const auto is_estimated = [](const LongWait& wait) {
        return wait.holder && wait.holder_basis == HolderBasis::timing;
    };
    const auto is_cut = [](const auto& item) { return item.row.timing == result::Timing::cut; };
    Section section;
    if (!findings.has_waits) {
        section.notes.emplace_back(
            "This result has no waits, so only the time on a CPU is explained. 'collect threading' records "
            "them.");
    } else if (!findings.has_single_waits) {
        section.notes.emplace_back(
            "This result has only the waits that a snapshot met, and no system calls, files or holders of "
            "locks. Stalls "
            "are good to 5 ms at best. Collect again for the rest.");
    } else if (findings.is_polled) {
        section.notes.emplace_back(
            "~ is estimated. Threads were polled, so times are good to a few milliseconds, and shorter waits "
            "have only their mean length.");
    } else if (std::ranges::any_of(findings.sites, &Site::is_estimated) ||
               std::ranges::any_of(findings.longest, is_estimated)) {
        section.notes.emplace_back(
            "~ is estimated. Each length is measured, but a wait that was not seen has the stack of others "
            "of its "
            "length. The BPF backend, which takes root, sees them all.");
    }
    if (std::ranges::any_of(findings.stalls, &Stall::is_from_samples)) {
        section.notes.emplace_back(
            "A loop went on from request to request without blocking. Its stalls (~) are where its samples "
            "stayed in one function.");
    }
    if (std::ranges::any_of(findings.longest, is_cut) || std::ranges::any_of(findings.stalls, is_cut))
        section.notes.emplace_back("+ was longer still: it began or ended outside the collection.");
    const Occasion* worst = findings.longest.empty() ? nullptr : &findings.longest.front().at;
    const auto length_of = [](const Occasion& at) { return at.time.to - at.time.from; };
    if (!findings.stalls.empty() &&
        (worst == nullptr || length_of(findings.stalls.front().at) > length_of(*worst)))
        worst = &findings.stalls.front().at;
    if (worst != nullptr) {
        section.facts.push_back(
            {.label = "Next",
             .text = fmt::format("sepia report top-down --weight wall --time-filter {:.3f}:{:.3f}",
                                 to_seconds(worst->time.from * kMicrosecond),
                                 to_seconds(worst->time.to * kMicrosecond + kMillisecond / 2))});
    }
    return section;
}

Report make_report(const Parts& parts, const Request& request) {
    if (!request.query.keys.empty()) {
        throw Error(
            "'report latency' has its own tables, and takes no --group-by. For other groupings, run: "
            "sepia report hotspots --weight wait --group-by KEY");
    }
    const uint64_t most =
        request.limit || request.format == Format::text ? request.row_limit(kLongestInText) : kLongestInData;
    Findings findings = survey(parts, request.query, most);
    explain(parts, request.query, most, findings);
    Report report{"latency", {overview(parts, request.query, findings)}};
    // Whichever held the program up for longer comes first.
    const bool stalls_lead =
        !findings.stalls.empty() &&
        (findings.longest.empty() ||
         findings.stalls.front().row.microseconds * kMicrosecond > findings.longest.front().row.length);
    if (stalls_lead) add_stalls(findings, report);
    add_longest(findings, request, report);
    if (!stalls_lead) add_stalls(findings, report);
    add_tasks(findings, request, report);
    add_sites(findings, request, report);
    add_targets(findings, request, report);
    report.sections.push_back(legend(findings));
    return report;
}

bool has_waits_or_tasks(const Parts& parts) {
    bool found = false;
    parts.for_each([&found](const result::Part& part) {
        found |=
            std::ranges::any_of(part.events, is_wait) || std::ranges::any_of(part.spans, is_task_or_frame);
    });
    return found;
}

}  // namespace
}  // namespace sepia::analyzer::latency

namespace sepia::features {

Feature latency() {
    return {.reports = {{.name = "latency",
                         .purpose = "The longest waits and stalls, who was behind them, and I/O",
                         .make = analyzer::latency::make_report,
                         .browsing = {.title = "Latency", .applies = analyzer::latency::has_waits_or_tasks},
                         .findings = analyzer::latency::offered_findings}}};
}

}  // namespace sepia::features
