#include "analyzer/metrics/event_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analyzer/metrics/count_sums.h"
#include "analyzer/query/event_choice.h"
#include "analyzer/query/totals.h"
#include "analyzer/render/key_columns.h"
#include "common/os/error.h"

namespace sepia::analyzer {
namespace {

void require_answerable_by_counts(const Query& query, const CountSums& sums) {
    std::vector<Key> keys = query.keys;
    for (const Filter& filter : query.filters) keys.push_back(filter.key);
    for (const Key key : keys) {
        if (key == Key::cpu && sums.has_cpus()) continue;
        throw Error(
            fmt::format("this result holds only totals, which cannot be split by {}. {}", key_name(key),
                        key == Key::cpu ? "Import the output of 'perf stat -A', or collect without --count."
                                        : "That needs samples: collect without --count."));
    }
    if (!query.time.is_everything() && !sums.has_intervals()) {
        throw Error(
            "this result holds only totals of the whole run. --time-filter needs samples, or the output of "
            "'perf stat -I'.");
    }
}

void add_rows_of_counts(const CountSums& sums, EventTable& table) {
    table.key_columns = {{"cpu", "CPU", Style::text}};
    for (auto& [cpu, tallies] : sums.by_cpu())
        table.rows.push_back({fmt::format("CPU {}", cpu), {uint64_t{cpu}}, std::move(tallies)});
}

// The samples say how the event's total divides. The total itself is the counter's, where it was read, since
// that also holds what was lost, multiplexed out or short of a period.
Tally share_of(const Amount& amount, const Series& series, const Tally& whole) {
    Tally tally = whole;
    tally.samples = amount.samples;
    if (!whole.count) return tally;
    const Amount& all = series.unfiltered;
    if (all.weight == 0) {
        // Too rare for even one sample: any part of it may be here.
        tally.error = *whole.count;
        tally.count = 0;
        return tally;
    }
    const double fraction = static_cast<double>(amount.weight) / static_cast<double>(all.weight);
    const auto samples = static_cast<double>(all.samples);
    // Binomial, with one more sample on each side, so that none and all are not taken for certain.
    const double smoothed = (fraction * samples + 1) / (samples + 2);
    tally.count = *whole.count * fraction;
    tally.error = *whole.count * std::sqrt(smoothed * (1 - smoothed) / samples);
    return tally;
}

void add_rows_of_samples(const Parts& parts, Query query, EventTable& table) {
    query.every_event = true;
    query.weight = Weight::cpu;
    query.callers = Callers::none;
    if (query.keys.empty()) query.keys = {Key::function};
    const Profile profile = run_query(parts, query);
    const bool selects = !query.filters.empty() || !query.time.is_everything();
    append(table.notes, profile.warnings);
    add_key_columns(query, Layout::flat, table.key_columns);

    for (const Series& series : profile.series) {
        const auto index =
            static_cast<size_t>(std::find_if(table.events.begin(), table.events.end(),
                                             [&](const TalliedEvent& other) {
                                                 return is_same_event(other.event, series.event);
                                             }) -
                                table.events.begin());
        TalliedEvent& tallied = table.events.at(index);
        if (!is_sampled(series.event)) {
            if (selects) tallied.total.count.reset();
            continue;
        }
        Tally whole = tallied.total;
        tallied.in_nanoseconds = series.unit == Unit::nanoseconds;
        // A killed collection has no counts, and a count of cycles is not the time that its samples weigh.
        if (!tallied.supported || (tallied.in_nanoseconds && series.event.unit != EventUnit::nanoseconds))
            whole.count = static_cast<double>(series.unfiltered.weight) / (whole.share > 0 ? whole.share : 1);
        tallied.supported = true;
        whole.samples = series.unfiltered.samples;
        tallied.total = selects ? share_of(series.selected, series, whole) : whole;

        const std::vector<FrameTotal> totals = frame_totals(profile, series);
        table.rows.resize(totals.size());
        for (size_t number = 0; number < totals.size(); ++number) {
            TalliedRow& row = table.rows[number];
            if (row.tallies.empty()) {
                row.label = frame_label(profile, totals[number].frame);
                add_key_cells(profile, Layout::flat, totals[number].group, totals[number].frame, row.keys);
                row.tallies.resize(table.events.size());
            }
            row.tallies[index] = share_of(totals[number].self, series, whole);
        }
    }
    std::erase_if(table.rows, [](const TalliedRow& row) {
        return std::all_of(row.tallies.begin(), row.tallies.end(),
                           [](auto& tally) { return tally.samples == 0; });
    });
}

}  // namespace

EventTable tally_events(const Parts& parts, const Query& query) {
    EventTable table;
    bool sampled = false;
    bool first = true;
    bool throttled = false;
    CountSums everything({});
    CountSums selected(query);
    parts.for_each([&](const result::Part& part) {
        if (std::exchange(first, false)) table.run = part.run;
        table.run.elapsed = std::max(table.run.elapsed, part.run.elapsed);
        sampled = sampled || std::any_of(part.events.begin(), part.events.end(), is_sampled);
        throttled = throttled || part.run.throttles != 0;
        for (const Note& note : part.notes) {
            if (std::none_of(table.notes.begin(), table.notes.end(),
                             [&](auto& had) { return had.text == note.text; }))
                table.notes.push_back(note);
        }
        everything.add(part);
        selected.add(part);
    });
    table.selected_seconds = selected.seconds() > 0 ? selected.seconds() : to_seconds(table.run.elapsed);

    if (sampled) {
        table.events = everything.totals();
        const auto lacks_turns = [](const TalliedEvent& one) {
            return !one.supported && one.event.group > 0 && !one.event.core_type.empty();
        };
        if (std::any_of(table.events.begin(), table.events.end(), lacks_turns)) {
            table.notes.push_back(
                {"This result has no totals from the counters. Counts are sums of samples, and are "
                 "too low if the events took turns.",
                 Severity::warning});
        }
        if (throttled) {
            table.notes.push_back(
                warning("Sampling was throttled for interrupting too often. That stops some events and not "
                        "others, so "
                        "their ratios can be far off. Collect again with a lower -F or a longer --period."));
        }
        add_rows_of_samples(parts, query, table);
    } else {
        require_answerable_by_counts(query, everything);
        table.events = selected.totals();
        if (query.has(Key::cpu)) add_rows_of_counts(selected, table);
    }
    return table;
}

std::vector<Tally> totals_of(const EventTable& table) {
    std::vector<Tally> totals;
    totals.reserve(table.events.size());
    for (const TalliedEvent& event : table.events) totals.push_back(event.total);
    return totals;
}

Tally pooled(const std::vector<Tally>& tallies) {
    Tally sum{.share = 0};
    double count = 0;
    double variance = 0;
    for (const Tally& tally : tallies) {
        if (!tally.count) continue;
        count += tally.share * *tally.count;
        variance += std::pow(tally.share * tally.error, 2);
        sum.share += tally.share;
        sum.samples += tally.samples;
        sum.running += tally.running;
    }
    if (sum.share == 0) return sum;
    sum.count = tallies.size() == 1 ? tallies.front().count : count / sum.share;
    sum.error = std::sqrt(variance) / sum.share;
    sum.share = std::min(sum.share, 1.0);
    return sum;
}

}  // namespace sepia::analyzer
