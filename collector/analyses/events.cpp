// The events that the user names, sampled or just counted.
#include <fmt/core.h>

#include "collector/analyses/analysis.h"
#include "collector/analyses/periods.h"
#include "common/os/error.h"
#include "common/pmu/catalog.h"

namespace sepia::collector {
namespace {

// The kernel's timer fires no more often, whatever is asked, and the samples would then weigh too little.
constexpr Nanoseconds kShortestClockPeriod = 10 * kMicrosecond;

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
                for (pmu::Event& event : catalog.resolve(member)) {
                    plan.events.push_back(options.count ? PlannedEvent{event} : sampled(event, own));
                    plan.events.back().group = group;
                }
            }
            ++group;
        }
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
