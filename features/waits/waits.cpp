#include "features/waits/waits.h"

#include "features/openmp/openmp_shim.h"
#include "features/waits/wait_ledger.h"

namespace sepia::features {
namespace {

collector::Plan plan_threading(const collector::AnalysisOptions& options) {
    collector::Plan plan = plan_hotspots(options);
    plan.follows_waits = true;
    plan.shims.push_back(&kOpenMpShim);
    return plan;
}

}  // namespace

Feature waits() {
    return {.analysis = {{"threading", "tr", "Where the wall clock went: running, waiting and locks", false,
                          plan_threading}},
            .ledger = collector::open_ledger<collector::waits::WaitLedger>};
}

}  // namespace sepia::features
