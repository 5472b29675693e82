// CPU time: cycles on each PMU, or the kernel's clock where there is none.
#include <utility>

#include "collector/analyses/analysis.h"
#include "common/pmu/catalog.h"

namespace sepia::collector {

Plan plan_hotspots(const AnalysisOptions& options) {
    const pmu::Catalog catalog;
    const auto cpu_time_by = [&](const char* name) {
        std::vector<PlannedEvent> events;
        for (pmu::Event& event : catalog.resolve(name)) {
            events.push_back(sampled(std::move(event), options));
            events.back().measures_cpu_time = true;
        }
        return events;
    };
    Plan plan = start_plan(options);
    plan.traits = {result::Trait::plain_time};
    plan.events = cpu_time_by("cpu-clock");
    if (catalog.has_pmu()) plan.fallback = std::exchange(plan.events, cpu_time_by("cycles"));
    return plan;
}

}  // namespace sepia::collector
