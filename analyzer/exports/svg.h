// `export svg`: a flame graph.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"

namespace sepia::analyzer {

// `selection` with the keys that write_svg needs.
Query svg_query(Query selection);

void write_svg(const Parts& parts, const Profile& profile, Output& output);

}  // namespace sepia::analyzer
