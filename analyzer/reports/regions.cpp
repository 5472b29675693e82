#include "analyzer/reports/regions.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"

namespace sepia::analyzer {
namespace {

constexpr double kUndecidedPercentThatMatters = 5;

double seconds_of(uint64_t microseconds) {
    return to_seconds(microseconds * kMicrosecond);
}

}  // namespace

void add_region_facts(const RunFigures& figures, std::vector<Fact>& facts) {
    const result::Run& run = figures.run;
    const SampledEvent* timed = figures.timed_event();
    const bool has_region = !run.regions.empty();
    const std::string time = timed != nullptr ? format_seconds(to_seconds(timed->weight)) + " of CPU time"
                                              : counted(figures.samples, "sample");
    std::string left_out = counted(run.left_out_samples, "sample");
    if (timed != nullptr) left_out += fmt::format(" ({})", format_seconds(to_seconds(run.left_out_time)));
    left_out += !has_region           ? " in pauses"
                : figures.paused != 0 ? " outside the region or in pauses"
                                      : " outside the region";
    if (run.undecided_samples != 0)
        left_out += fmt::format(", {} of them undecided", format_count(run.undecided_samples));
    facts.insert(
        facts.end(),
        {{"region", has_region ? Value(run.regions) : Value(), has_region ? "Region" : "",
          run.traits.has(result::Trait::exact_counts)
              ? run.regions
              : fmt::format("{}: {}; calls unknown, as stacks are only sampled", run.regions, time)},
         {"region_seconds", has_region && timed != nullptr ? Value(to_seconds(timed->weight)) : Value()},
         {"region_calls", Value()},
         {"left_out_samples", run.left_out_samples, run.left_out_samples != 0 ? "Left out" : "", left_out},
         {"left_out_seconds", timed != nullptr ? Value(to_seconds(run.left_out_time)) : Value()},
         {"undecided_samples", run.undecided_samples}});
}

void add_region_notes(const RunFigures& figures, Notes& notes) {
    const uint64_t undecided = figures.run.undecided_samples;
    if (undecided == 0 || figures.sampled.empty()) return;
    const double percent = percent_of(undecided, undecided + figures.sampled.front().samples);
    if (percent < 1) return;
    notes.push_back(
        {fmt::format(
             "{} had a truncated stack that did not reach the region, and may belong to it: up to {} of "
             "its time could be missing. Collect without --region to see why stacks are truncated.",
             counted(undecided, "sample"), format_percent(percent)),
         warning_if(percent >= kUndecidedPercentThatMatters)});
}

Section spans_section(const RunFigures& figures, uint64_t row_limit) {
    Table table{"spans",
                {{"count", "Count", Style::count},
                 {"elapsed_seconds", "Elapsed", Style::seconds},
                 {"mean_ms", "Mean ms", Style::real},
                 {"longest_ms", "Longest ms", Style::real},
                 {"kind", "Kind"},
                 {"name", "Name"}}};
    if (figures.spans.empty()) {
        for (Column& column : table.columns) column.title.clear();
        return {.table = std::move(table)};
    }
    std::vector<std::pair<std::pair<std::string, std::string>, SpanTotal>> rows(figures.spans.begin(),
                                                                                figures.spans.end());
    std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) { return row.second.microseconds; });
    Section section{.title = "Tasks and frames"};
    if (rows.size() > row_limit) {
        section.notes.push_back({fmt::format("Left out: {}. --limit 0 shows all.",
                                             counted(rows.size() - row_limit, "more name"))});
        rows.resize(row_limit);
    }
    for (const auto& [key, total] : rows) {
        const double seconds = seconds_of(total.microseconds);
        table.rows.push_back({{total.count, seconds, 1e3 * seconds / total.count,
                               1e3 * seconds_of(total.longest), key.first, key.second}});
    }
    section.table = std::move(table);
    return section;
}

}  // namespace sepia::analyzer
