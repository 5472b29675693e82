// The last taken branches at each sample, beside CPU time.
#pragma once

#include "collector/analyses/analysis.h"
#include "common/pmu/catalog.h"

namespace sepia::collector {

Plan plan_branches(const AnalysisOptions& options);

// One for each core type, which counts all branches if its taken ones have no known event.
std::vector<PlannedEvent> taken_branch_events(const pmu::Catalog& catalog, AnalysisOptions options);

}  // namespace sepia::collector
