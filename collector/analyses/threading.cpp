// Wall time: the samples of hotspots, and what each thread does between them.
#include "collector/analyses/analysis.h"

namespace sepia::collector {

Plan plan_threading(const AnalysisOptions& options) {
    Plan plan = plan_hotspots(options);
    plan.follows_waits = true;
    return plan;
}

}  // namespace sepia::collector
