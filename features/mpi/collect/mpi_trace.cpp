#include "features/mpi/collect/mpi_trace.h"

#include "features/mpi/collect/lanes.h"
#include "features/mpi/collect/trace_ledger.h"
#include "features/openmp/openmp_shim.h"

namespace sepia::features {
namespace {

constexpr uint64_t kDefaultTraceLimit = 128 << 20;

// Ranks leave no CPU free for their collectors, and whatever holds up one rank holds up those that wait for
// it.
constexpr uint64_t kRankFrequency = 250;

collector::Plan plan_mpi_trace(const collector::AnalysisOptions& options) {
    collector::AnalysisOptions chosen = options;
    if (chosen.frequency == 0) chosen.frequency = kRankFrequency;
    collector::Plan plan = plan_hotspots(chosen);
    plan.shims = {&collector::mpi::kShim, &kOpenMpShim};
    plan.trace_limit = kDefaultTraceLimit;
    return plan;
}

}  // namespace

Feature mpi_trace() {
    return {.analysis = {{"mpi-trace", "mt", "Every MPI call and message, with CPU samples", false,
                          plan_mpi_trace, "mpi"}},
            .ledger = collector::open_ledger<collector::mpi::TraceLedger>,
            .shim = &collector::mpi::kShim};
}

}  // namespace sepia::features
