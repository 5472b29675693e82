#include "analyzer/reports/views.h"

#include <algorithm>

#include "analyzer/query/event_choice.h"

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

bool has_waits(const Parts& parts) {
    bool found = false;
    parts.for_each(
        [&found](const result::Part& part) { found |= std::ranges::any_of(part.events, is_wait); });
    return found;
}

}  // namespace sepia::analyzer
