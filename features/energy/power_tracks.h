// Power over time, for the timeline.
#pragma once

#include "analyzer/reports/entry.h"

namespace sepia::features {

// A track for each host and domain whose counter moved.
std::vector<analyzer::CounterTrack> power_tracks(const analyzer::Parts& parts, const analyzer::Query& query);

}  // namespace sepia::features
