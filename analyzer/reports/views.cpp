#include "analyzer/reports/views.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/query/event_choice.h"
#include "analyzer/reports/drawing.h"

namespace sepia::analyzer {

std::vector<const ReportEntry*> views_of(std::span<const ReportEntry> reports, const Parts& parts) {
    std::vector<const ReportEntry*> views;
    for (const ReportEntry& entry : reports) {
        const Browsing& browsing = entry.browsing;
        if (browsing.title != nullptr && (browsing.applies == nullptr || browsing.applies(parts)))
            views.push_back(&entry);
    }
    return views;
}

Report make_view(const ReportEntry& entry, const Parts& parts, const Request& request) {
    Options unset;
    try {
        return entry.make.bind(unset)(parts, request);
    } catch (const Error& error) {
        return {entry.name, {{.notes = {warning(error.what())}}}};
    }
}

std::vector<CounterTrack> counter_tracks(std::span<const ReportEntry> reports, const Parts& parts,
                                         const Query& query) {
    std::vector<CounterTrack> tracks;
    for (const ReportEntry& entry : reports) {
        if (entry.browsing.counters == nullptr) continue;
        for (CounterTrack& track : entry.browsing.counters(parts, query)) {
            if (!track.points.empty()) tracks.push_back(std::move(track));
        }
    }
    return tracks;
}

Drawing drawing_of(std::span<const ReportEntry> reports, const Parts& parts, const Query& query,
                   uint64_t most, ThreadKeys sampled) {
    const auto shows = [has_filters = !query.filters.empty(),
                        sampled = std::move(sampled)](const RowOwner& owner) {
        if (!has_filters) return true;
        if (owner.tid != 0) return sampled.contains({owner.rank, owner.pid, owner.tid});
        const auto first = sampled.lower_bound({owner.rank, owner.pid, 0});
        return first != sampled.end() && std::get<0>(*first) == owner.rank &&
               std::get<1>(*first) == owner.pid;
    };
    Drawing drawing(query.time, most, shows);
    for (const ReportEntry& entry : reports) {
        try {
            if (entry.browsing.draw != nullptr) entry.browsing.draw(parts, query, drawing);
        } catch (const Error& error) {
            drawing.add_limit(
                fmt::format("The timeline lacks spans of 'report {}': {}", entry.name, error.what()));
        }
    }
    drawing.finish();
    return drawing;
}

bool has_waits(const Parts& parts) {
    bool found = false;
    parts.for_each(
        [&found](const result::Part& part) { found |= std::ranges::any_of(part.events, is_wait); });
    return found;
}

}  // namespace sepia::analyzer
