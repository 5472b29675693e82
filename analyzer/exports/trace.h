// `export trace`: the Trace Event format's JSON, for Perfetto and chrome://tracing.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"
#include "analyzer/reports/entry.h"

namespace sepia::analyzer {

// Reads the samples that `profile` selected once more, for their times. Returns what it left out.
Notes write_trace(const Parts& parts, const Profile& profile, const std::vector<ReportEntry>& reports,
                  Output& output);

}  // namespace sepia::analyzer
