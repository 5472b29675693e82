// `sepia diff --format svg`: a differential flame graph.
#pragma once

#include "analyzer/diff/comparison.h"
#include "analyzer/render/output.h"

namespace sepia::analyzer {

void write_diff_graph(const ComparedRuns& runs, const Comparison& comparison, Output& output);

}  // namespace sepia::analyzer
