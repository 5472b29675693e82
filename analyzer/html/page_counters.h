// The counter tracks of the page's timeline.
#pragma once

#include "analyzer/html/payload.h"
#include "analyzer/query/query.h"
#include "analyzer/reports/counter_track.h"

namespace sepia::analyzer {

inline constexpr size_t kMostCounterTracks = 32;

// The points that hold within `extent`. Of many, the lowest and the highest in each of some thousand steps.
std::vector<CounterPoint> thinned(const std::vector<CounterPoint>& points, TimeRange extent);

// The first kMostCounterTracks.
void write_counters(const std::vector<CounterTrack>& tracks, TimeRange extent, Payload& payload);

}  // namespace sepia::analyzer
