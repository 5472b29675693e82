// Each rank's calls, and an arrow for each message, for the page's timeline and `export trace`.
#pragma once

#include "analyzer/query/parts.h"
#include "analyzer/reports/drawing.h"

namespace sepia::analyzer::mpi {

void draw_calls(const Parts& parts, const Query& query, Drawing& drawing);

}  // namespace sepia::analyzer::mpi
