#include "analyzer/reports/hotspots.h"

#include <algorithm>

#include "analyzer/counts/call_counts.h"
#include "analyzer/query/branches.h"
#include "analyzer/query/stored_totals.h"
#include "analyzer/query/totals.h"
#include "analyzer/reports/columns.h"
#include "analyzer/reports/rank_columns.h"
#include "analyzer/reports/spin_columns.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kHotspotRows = 30;

Section section_of(const RankedProfile& ranked, std::vector<FrameTotal> totals, const Request& request,
                   Order order, uint64_t text_limit, const std::optional<CallCounts>& calls = {}) {
    const Profile& profile = ranked.profile;
    const Series& series = profile.series.front();

    const auto weights = [order](const FrameTotal& row) {
        return order == Order::self ? std::pair(row.self.weight, row.total.weight)
                                    : std::pair(row.total.weight, row.self.weight);
    };
    size_t shown = std::min<uint64_t>(totals.size(), request.row_limit(text_limit));
    std::partial_sort(totals.begin(), totals.begin() + shown, totals.end(), [&](auto& one, auto& other) {
        if (weights(one) != weights(other)) return weights(one) > weights(other);
        if (one.frame != other.frame) return named_before(profile, one.frame, other.frame);
        return named_before(profile, one.group, other.group);
    });
    // Unless asked for, mere callers would only pad a short table.
    const bool hides_callers = request.format == Format::text && !request.limit && order == Order::self;
    while (hides_callers && shown > 0 && totals[shown - 1].self.samples == 0) --shown;

    const bool has_totals = profile.query.has_code_key();
    const bool has_spread = has_totals && ranked.ranks.size() > 1 && !profile.query.has_sample_key();
    Table table;
    add_weight_columns(series, "self", has_totals ? "Self" : "Share", table.columns);
    add_weight_columns(series, "total", has_totals ? "Total" : "", table.columns);
    table.columns.push_back({"samples", "", Style::count});
    auto lost = lost_time_by_row(ranked);
    const bool has_lost_time = !lost.empty();
    if (has_lost_time) {
        // A job's text has no room beside the spread of its ranks.
        table.columns.push_back({"spin_seconds", has_spread ? "" : "Spin", Style::seconds});
        table.columns.push_back({"overhead_seconds"});
    }
    if (calls) table.columns.push_back({"calls", "Calls", Style::count, "-"});
    if (has_spread) add_spread_columns(series, table.columns);
    add_key_columns(profile.query, Layout::flat, table.columns);
    uint64_t shown_weight = 0;
    for (const FrameTotal& total : std::span(totals).first(shown)) {
        std::vector<Value>& cells = table.rows.emplace_back().cells;
        add_weight_cells(series, total.self.weight, cells);
        add_weight_cells(series, total.total.weight, cells);
        cells.emplace_back(total.self.samples);
        if (has_lost_time) {
            const auto [spin, overhead] = lost[{total.group, total.frame}];
            cells.insert(cells.end(), {to_seconds(spin), to_seconds(overhead)});
        }
        if (calls)
            cells.push_back(value_or_null(calls->calls_of({&profile.frames[total.frame].function, 1})));
        if (has_spread) add_spread_cells(ranked, ranked.own[total.frame], cells);
        add_key_cells(profile, Layout::flat, total.group, total.frame, cells);
        shown_weight += total.self.weight;
    }

    Section section{.table = std::move(table)};
    if (shown < totals.size()) {
        section.notes.push_back(
            left_out_note(totals.size() - shown, "row", series.selected.weight - shown_weight, series));
    }
    return section;
}

}  // namespace

Query hotspots_query(const Request& request) {
    Query query = request.query;
    if (query.keys.empty()) query.keys = {Key::function};
    query.callers = Callers::merged;  // The sums are the same, and the tree is smaller.
    return query;
}

Section hotspots_section(const RankedProfile& ranked, const Request& request, Order order,
                         uint64_t text_limit) {
    return section_of(ranked, frame_totals(ranked.profile, ranked.profile.series.front()), request, order,
                      text_limit);
}

Report hotspots_report(const Parts& parts, const Request& request, const Ordering& ordering) {
    // The calls of a function are not those of one of its lines.
    const auto calls_in = [&](const Profile& profile) {
        return profile.query.has(Key::source_line) || profile.query.has(Key::source_file)
                   ? std::nullopt
                   : count_calls(parts, profile);
    };
    if (auto stored = stored_totals(parts, hotspots_query(request))) {
        const RankedProfile alone{std::move(stored->profile)};
        return {"hotspots",
                {heading("Hotspots", parts, alone.profile),
                 section_of(alone, std::move(stored->rows), request, ordering.order, kHotspotRows,
                            calls_in(alone.profile))}};
    }
    const RankedProfile ranked = run_ranked_query(parts, hotspots_query(request));
    Section overview = heading("Hotspots", parts, ranked.profile);
    if (!lost_time_by_row(ranked).empty()) add_spin_facts(ranked, overview.facts);
    add_rank_facts(ranked, overview.facts);
    return {
        "hotspots",
        {std::move(overview), section_of(ranked, frame_totals(ranked.profile, ranked.profile.series.front()),
                                         request, ordering.order, kHotspotRows, calls_in(ranked.profile))}};
}

}  // namespace sepia::analyzer
