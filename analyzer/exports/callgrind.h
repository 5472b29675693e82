// `export callgrind`: the Callgrind format, version 1, for callgrind_annotate and KCachegrind.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"

namespace sepia::analyzer {

// `selection` with the keys that write_callgrind needs.
Query callgrind_query(Query selection);

void write_callgrind(const Parts& parts, const Profile& profile, Output& output);

}  // namespace sepia::analyzer
