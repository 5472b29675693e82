// `export pprof`: a gzipped perftools.profiles.Profile, as in profile.proto of github.com/google/pprof.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"

namespace sepia::analyzer {

// Reads the samples that `profile` selected once more, for their addresses and labels.
void write_pprof(const Parts& parts, const Profile& profile, Output& output);

}  // namespace sepia::analyzer
