// `export trace`: the Trace Event format's JSON, for Perfetto and chrome://tracing.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"
#include "analyzer/reports/counter_track.h"

namespace sepia::analyzer {

// Reads the samples that `profile` selected once more, for their times.
void write_trace(const Parts& parts, const Profile& profile, const std::vector<CounterTrack>& counters,
                 Output& output);

}  // namespace sepia::analyzer
