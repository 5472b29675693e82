// What the table of reports adds to a browser of a result: views, and tracks for the timeline.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "analyzer/reports/entry.h"

namespace sepia::analyzer {

// The reports that are views of this result.
std::vector<const ReportEntry*> views_of(std::span<const ReportEntry> reports, const Parts& parts);

// With the defaults of its own options. Where it refuses the request, its one section has the reason.
Report make_view(const ReportEntry& entry, const Parts& parts, const Request& request);

// Those that have points. They may reach beyond the query's range of time.
std::vector<CounterTrack> counter_tracks(std::span<const ReportEntry> reports, const Parts& parts,
                                         const Query& query);

// By rank, pid and tid.
using ThreadKeys = std::set<std::tuple<std::optional<uint32_t>, uint32_t, uint32_t>>;

// What all of them draw, finished, with up to `most` spans. With filters, it has only the threads that have
// `sampled` what passes them, and what belongs to their processes.
Drawing drawing_of(std::span<const ReportEntry> reports, const Parts& parts, const Query& query,
                   uint64_t most, ThreadKeys sampled);

// For Browsing::applies: whether the result has the time that threads waited.
bool has_waits(const Parts& parts);

}  // namespace sepia::analyzer
