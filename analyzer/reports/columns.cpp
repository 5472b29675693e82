#include "analyzer/reports/columns.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

std::string weight_text(const Series& series, uint64_t weight) {
    if (series.unit == Unit::nanoseconds || series.unit == Unit::bytes)
        return format_weight(weight, series.unit) + " of " + weight_noun(series);
    return counted(weight, series.unit == Unit::samples ? "sample" : "event");
}

std::string weight_key(const Series& series, const std::string& prefix) {
    return prefix + weight_suffix(series.unit);
}

std::string selection_text(const Query& query, const Series& series) {
    return fmt::format("{}: {} of {}. Percentages are of this selection.", selection_terms(query),
                       format_percent(percent_of(series.selected.weight, series.unfiltered.weight)),
                       weight_text(series, series.unfiltered.weight));
}

}  // namespace

Section heading(const std::string& title, const Parts& parts, const Profile& profile) {
    const Series& series = profile.series.front();
    const std::string samples = counted(series.selected.samples, "sample");
    const std::string of_event =
        series.label.empty() || series.unit == Unit::bytes ? "" : " of " + series.label;
    const std::string weight =
        series.unit == Unit::samples ? "" : weight_text(series, series.selected.weight) + " in ";

    Section section{.title = title};
    section.facts = {{"result", parts.name(), "Result"},
                     {"event", text_or_null(series.label)},
                     {"samples", series.selected.samples, "Total", weight + samples + of_event},
                     {weight_key(series, "total"), weight_value(series, series.selected.weight)},
                     {weight_key(series, "unfiltered"), weight_value(series, series.unfiltered.weight)}};
    add_filter_fact(profile, section.facts);
    add_charging_fact(parts, section.facts);
    append(section.notes, profile.warnings);
    if (series.unfiltered.samples == 0 && series.unit == Unit::bytes) {
        section.notes.push_back(fmt::format("No {} was seen. See 'sepia report heap'.", weight_noun(series)));
    } else if (series.unfiltered.samples == 0) {
        section.notes.push_back({fmt::format("There are no samples{}. See 'sepia report summary'.", of_event),
                                 Severity::warning});
    }
    return section;
}

void add_filter_fact(const Profile& profile, std::vector<Fact>& facts) {
    if (profile.query.filters.empty() && profile.query.time.is_everything()) return;
    facts.push_back({.label = "Filter", .text = selection_text(profile.query, profile.series.front())});
}

void add_charging_fact(const Parts& parts, std::vector<Fact>& facts) {
    const auto& [mode, own] = parts.charging();
    if (mode == CallStackMode::all) return;
    const std::string name = call_stack_mode_names()[static_cast<size_t>(mode)];
    facts.push_back(
        {"call_stack_mode", name, "Mode",
         fmt::format("{}: system code counts in {} {}", name,
                     mode == CallStackMode::user_only ? "its caller in" : "the function called by",
                     own.empty() ? "your code" : text::join(own, ", "))});
}

Column weight_column(const Series& series, const std::string& key, const std::string& title) {
    return {weight_key(series, key), title, weight_style(series.unit)};
}

void add_weight_columns(const Series& series, const std::string& key, const std::string& title,
                        std::vector<Column>& columns) {
    constexpr const char* kNouns[] = {"Time", "Events", "Samples", "Bytes"};  // By Unit.
    const char* noun = kNouns[static_cast<size_t>(series.unit)];
    columns.push_back({key + "_percent", title, Style::percent});
    // Text has room for the absolute figure of the first weight alone.
    columns.push_back(weight_column(series, key, columns.size() == 1 ? noun : ""));
}

void add_weight_cells(const Series& series, uint64_t weight, std::vector<Value>& cells) {
    cells.emplace_back(percent_of(weight, series.selected.weight));
    cells.push_back(weight_value(series, weight));
}

Note left_out_note(uint64_t count, const std::string& noun, uint64_t weight, const Series& series) {
    const std::string share =
        weight == 0 ? "no samples of their own"
                    : format_percent(percent_of(weight, series.selected.weight)) + " of the total";
    return {
        fmt::format("Left out: {}, with {}. --limit 0 shows all.", counted(count, "more " + noun), share)};
}

}  // namespace sepia::analyzer
