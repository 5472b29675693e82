// The events that the user names, sampled or just counted.
#include <fmt/format.h>

#include "collector/analyses/analysis.h"
#include "collector/analyses/periods.h"
#include "common/os/error.h"
#include "common/pmu/catalog.h"
#include "common/pmu/trace.h"

namespace sepia::collector {
namespace {

// The kernel's timer fires no more often, whatever is asked, and the samples would then weigh too little.
constexpr Nanoseconds kShortestClockPeriod = 10 * kMicrosecond;
constexpr size_t kMostEvents = 1024;

bool has_event(const Plan& plan, const std::string& name) {
    return std::any_of(plan.events.begin(), plan.events.end(),
                       [&name](const PlannedEvent& planned) { return planned.event.name == name; });
}

PlannedEvent planned_for(const pmu::Event& event, const AnalysisOptions& options) {
    if (options.count) return {event};
    if (pmu::is_kernel_event(event) && options.period == 0 && options.frequency == 0)
        return {.event = event, .period = 1};
    return sampled(event, options);
}

}  // namespace

Plan plan_events(const AnalysisOptions& options) {
    if (options.events.empty()) {
        throw Error(
            "the events analysis needs an event. For example: collect events -e instructions -- ./app");
    }
    const pmu::Catalog catalog(options.perfmon_directory);
    Plan plan = start_plan(options);
    if (options.count) plan.stacks = result::StackMode::none;

    uint32_t group = 0;
    for (const std::string& list : options.events) {
        for (const std::vector<std::string>& members : pmu::split_event_list(list)) {
            for (std::string member : members) {
                const AnalysisOptions own = take_own_period(member, options);
                for (pmu::Event& event : pmu::resolve_with_traces(catalog, member)) {
                    if (event.trace && has_event(plan, event.name)) continue;  // Globs may overlap.
                    plan.events.push_back(planned_for(event, own));
                    plan.events.back().group = event.trace && members.size() == 1 ? ++group : group;
                }
            }
            ++group;
        }
    }
    if (plan.events.size() > kMostEvents) {
        throw Error(fmt::format("-e names {} events, and the limit is {}. Use a narrower glob.",
                                plan.events.size(), kMostEvents));
    }
    for (const PlannedEvent& planned : plan.events) {
        if (planned.measures_cpu_time && planned.period < kShortestClockPeriod) {
            throw Error(fmt::format("the period of {} is in nanoseconds, and must be {} or more",
                                    planned.event.name, kShortestClockPeriod));
        }
    }
    return plan;
}

}  // namespace sepia::collector
