// The events whose samples tell a memory access's address, latency and source: PEBS on Intel, IBS on AMD.
#pragma once

#include "collector/analyses/analysis.h"
#include "common/pmu/catalog.h"

namespace sepia::collector {

// Throws Error where the machine cannot sample accesses.
std::vector<PlannedEvent> memory_events(const pmu::Catalog& catalog, const AnalysisOptions& options);

}  // namespace sepia::collector
