// `export folded`: a line for each stack, "comm;outermost;...;leaf COUNT", as flame graph tools read it.
#pragma once

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"

namespace sepia::analyzer {

// `selection` with the keys that write_folded needs.
Query folded_query(Query selection);

void write_folded(const Profile& profile, Output& output);

}  // namespace sepia::analyzer
