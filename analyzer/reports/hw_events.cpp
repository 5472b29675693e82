#include "analyzer/reports/hw_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analyzer/metrics/event_table.h"
#include "analyzer/render/numbers.h"
#include "common/os/error.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kEventRows = 30;
constexpr size_t kTextEvents = 5;

// An event on one core type, in all the groups that count it.
struct ShownEvent {
    std::string label;
    std::vector<size_t> members;

    Tally of(const std::vector<Tally>& tallies) const {
        std::vector<Tally> own;
        own.reserve(members.size());
        for (const size_t member : members) own.push_back(tallies[member]);
        return pooled(own);
    }
};

std::vector<ShownEvent> shown_events(const EventTable& table) {
    std::vector<ShownEvent> shown;
    for (size_t index = 0; index < table.events.size(); ++index) {
        const result::Event& event = table.events[index].event;
        const bool is_hybrid =
            std::any_of(table.events.begin(), table.events.end(), [&](const TalliedEvent& other) {
                return other.event.name == event.name && other.event.core_type != event.core_type;
            });
        const std::string label = is_hybrid ? event.core_type + "/" + event.name : event.name;
        auto same =
            std::find_if(shown.begin(), shown.end(), [&](auto& other) { return other.label == label; });
        if (same == shown.end()) same = shown.insert(same, {label, {}});
        same->members.push_back(index);
    }
    return shown;
}

// --event puts one first, and the rows go by it.
void bring_forward(const std::string& typed, const EventTable& table, std::vector<ShownEvent>& shown) {
    const std::string wanted = text::lower_case(typed);
    const auto chosen = std::find_if(shown.begin(), shown.end(), [&](const ShownEvent& event) {
        const std::string name = text::lower_case(table.events[event.members.front()].event.name);
        return text::lower_case(event.label) == wanted || name == wanted || name.starts_with(wanted + ":");
    });
    if (chosen == shown.end()) {
        std::vector<std::string> labels;
        labels.reserve(shown.size());
        for (const ShownEvent& event : shown) labels.push_back(event.label);
        throw Error(text::unknown_name("event", typed, labels));
    }
    std::rotate(shown.begin(), chosen, chosen + 1);
}

Value count_cell(const Tally& tally, bool in_nanoseconds, Format format) {
    if (!tally.count) return {};
    if (in_nanoseconds && format == Format::text) return format_seconds(*tally.count / kSecond);
    return *tally.count < 0x1p64 ? static_cast<uint64_t>(std::round(*tally.count)) : UINT64_MAX;
}

// The standard deviation of the repetitions, as a percentage of their mean.
Value spread_of(const std::vector<double>& counts) {
    if (counts.size() < 2) return {};
    const double mean = std::accumulate(counts.begin(), counts.end(), 0.0) / counts.size();
    double squares = 0;
    for (const double count : counts) squares += (count - mean) * (count - mean);
    return mean == 0 ? 0 : 100 * std::sqrt(squares / (counts.size() - 1)) / mean;
}

Section totals_section(const EventTable& table, const std::vector<ShownEvent>& shown, Format format) {
    std::vector<Tally> totals;
    size_t repetitions = 0;
    for (const TalliedEvent& event : table.events) {
        totals.push_back(event.total);
        repetitions = std::max(repetitions, event.repetitions.size());
    }
    const bool has_samples =
        std::any_of(totals.begin(), totals.end(), [](auto& tally) { return tally.samples != 0; });
    Table counts{.columns = {{"", "Count", Style::count},
                             {"event", "", Style::text},
                             {"core_type", "", Style::text},
                             {"count", "", Style::count},
                             {"unit", "", Style::text},
                             {"status", "", Style::text},
                             {"spread_percent", repetitions > 1 ? "Spread" : "", Style::percent},
                             {"minimum", repetitions > 1 ? "Least" : "", Style::count},
                             {"maximum", repetitions > 1 ? "Most" : "", Style::count},
                             {"counted_percent", "Counted", Style::percent},
                             {"samples", has_samples ? "Samples" : "", Style::count},
                             {"", "Event", Style::text}}};
    bool scaled = false;
    std::vector<std::string> uncounted;
    for (const ShownEvent& event : shown) {
        const TalliedEvent& first = table.events[event.members.front()];
        const Tally total = event.of(totals);
        const char* status = total.count ? "counted" : first.supported ? "not counted" : "not supported";
        const auto extreme = [&](auto pick) {
            if (first.repetitions.size() < 2) return Value();
            return count_cell({.count = *pick(first.repetitions)}, first.in_nanoseconds, format);
        };
        counts.rows.push_back(
            {{total.count ? count_cell(total, first.in_nanoseconds, Format::text) : Value(status),
              first.event.name, first.event.core_type.empty() ? Value() : Value(first.event.core_type),
              count_cell(total, first.in_nanoseconds, Format::json),
              name_of(first.in_nanoseconds ? EventUnit::nanoseconds : first.event.unit), status,
              spread_of(first.repetitions),
              extreme([](auto& all) { return std::min_element(all.begin(), all.end()); }),
              extreme([](auto& all) { return std::max_element(all.begin(), all.end()); }),
              first.supported ? Value(100 * total.share) : Value(), total.samples, event.label}});
        scaled = scaled || (total.count && total.share < 0.9995);
        if (!total.count && first.supported && total.running == 0) uncounted.push_back(event.label);
    }

    Section section{.table = std::move(counts)};
    if (repetitions > 1) {
        section.notes.push_back({fmt::format(
            "Each count is the mean of {} runs. The spread is their standard deviation.", repetitions)});
    }
    if (scaled) {
        section.notes.push_back(
            {"An event that was counted for less than 100% of the time shared its counter with "
             "others. Its count is an estimate, scaled to the whole time."});
    }
    if (!uncounted.empty()) {
        section.notes.push_back(
            {fmt::format("Not counted: {}. The run was too short for its turn, it never ran on that "
                         "type of core, or the group needs more counters than are free.",
                         text::join(uncounted, ", ")),
             Severity::warning});
    }
    return section;
}

Section rows_section(const EventTable& table, std::vector<ShownEvent> shown, const Request& request) {
    std::erase_if(shown, [&](const ShownEvent& event) {
        return std::none_of(table.rows.begin(), table.rows.end(),
                            [&](const TalliedRow& row) { return event.of(row.tallies).count.has_value(); });
    });
    std::vector<std::pair<double, const TalliedRow*>> ranked;
    ranked.reserve(table.rows.size());
    for (const TalliedRow& row : table.rows)
        ranked.emplace_back(shown.empty() ? 0 : shown.front().of(row.tallies).count.value_or(0), &row);
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](auto& one, auto& other) { return one.first > other.first; });
    ranked.resize(std::min<uint64_t>(ranked.size(), request.row_limit(kEventRows)));

    Table rows;
    for (const ShownEvent& event : shown)
        rows.columns.push_back(
            {event.label, rows.columns.size() < kTextEvents ? event.label : "", Style::count});
    rows.columns.insert(rows.columns.end(), table.key_columns.begin(), table.key_columns.end());
    for (const auto& [weight, row] : ranked) {
        std::vector<Value>& cells = rows.rows.emplace_back().cells;
        for (const ShownEvent& event : shown) {
            const bool in_nanoseconds = table.events[event.members.front()].in_nanoseconds;
            cells.push_back(count_cell(event.of(row->tallies), in_nanoseconds, request.format));
        }
        cells.insert(cells.end(), row->keys.begin(), row->keys.end());
    }

    Section section{.table = std::move(rows)};
    if (ranked.size() < table.rows.size()) {
        section.notes.push_back({fmt::format("Left out: {}. --limit 0 shows all.",
                                             counted(table.rows.size() - ranked.size(), "more row"))});
    }
    if (shown.size() > kTextEvents && request.format == Format::text) {
        section.notes.push_back(
            {fmt::format("Left out: {}. --event NAME shows one first, and --format csv all.",
                         counted(shown.size() - kTextEvents, "more event"))});
    }
    return section;
}

}  // namespace

Report hw_events_report(const Parts& parts, const Request& request) {
    const EventTable table = tally_events(parts, request.query);
    std::vector<ShownEvent> shown = shown_events(table);
    if (!request.query.event.empty()) bring_forward(request.query.event, table, shown);

    Section heading{.title = "Events", .facts = {{"result", parts.name(), "Result"}}, .notes = table.notes};
    if (!table.run.command.empty()) heading.facts.push_back({"command", table.run.command, "Command"});
    heading.facts.push_back({"backend", table.run.backend, "Backend"});
    if (table.selected_seconds > 0)
        heading.facts.push_back(
            {"elapsed_seconds", table.selected_seconds, "Elapsed", format_seconds(table.selected_seconds)});

    Report report{"hw-events", {std::move(heading), totals_section(table, shown, request.format)}};
    if (table.key_columns.empty()) return report;
    if (std::optional<Table>& totals = report.sections.back().table) totals->key = "totals";
    report.sections.push_back(rows_section(table, std::move(shown), request));
    return report;
}

}  // namespace sepia::analyzer
