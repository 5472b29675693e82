// `export otf2`: a job's calls and messages in the Open Trace Format 2.
#pragma once

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"

namespace sepia::analyzer::mpi {

// Writes traces.otf2, traces.def and traces/ into the directory, which it makes if need be. It never
// overwrites an archive. Throws Error.
Notes write_otf2(const Parts& parts, const Query& query, const std::string& directory);

}  // namespace sepia::analyzer::mpi
