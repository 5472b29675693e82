// The inputs of the top-down metrics. Each is sampled by itself, so that every function gets its own.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "collector/analyses/analysis.h"
#include "common/os/error.h"
#include "common/pmu/definition.h"
#include "common/pmu/free_counters.h"
#include "common/pmu/metric_groups.h"

namespace sepia::collector {
namespace {

constexpr double kAssumedHertz = 3e9;
constexpr double kShortestPeriod = 500;
constexpr double kLongestPeriod = 2e9;

uint64_t next_prime(uint64_t number) {
    for (number |= 1;; number += 2) {
        uint64_t divisor = 3;
        while (divisor * divisor <= number && number % divisor != 0) divisor += 2;
        if (divisor * divisor > number) return number;
    }
}

// Fixed periods: one that adapts to a frequency lags behind the function that is running. A period near a
// round number falls into step with loops and keeps landing in one function, so each is stretched
// differently.
uint64_t period_of(const pmu::GroupedEvent& member, double cycles_period, size_t index) {
    if (member.sample_after == 0) return 0;
    const double stretch = 0.9 + 0.2 * std::fmod(std::numbers::phi * static_cast<double>(index + 1), 1.0);
    const double period =
        stretch * cycles_period * static_cast<double>(member.sample_after) / pmu::kCyclesSampleAfter;
    return next_prime(static_cast<uint64_t>(std::clamp(period, kShortestPeriod, kLongestPeriod)));
}

}  // namespace

Plan plan_uarch_exploration(const AnalysisOptions& options) {
    const pmu::Catalog catalog(options.perfmon_directory);
    if (!catalog.has_pmu()) {
        throw Error(fmt::format(
            "cannot explore the microarchitecture: {}. 'collect hotspots' needs no PMU, and shows "
            "where the time goes.",
            pmu::no_pmu_explanation()));
    }
    Plan plan = start_plan(options);
    plan.traits = {result::Trait::top_down};
    // Copying stacks for so many samples would disturb the caches that are being measured.
    plan.stacks = options.stacks.value_or(result::StackMode::none);

    const auto frequency =
        static_cast<double>(options.frequency != 0 ? options.frequency : kDefaultFrequency);
    uint32_t group = 0;
    for (const pmu::CorePmu& core : catalog.machine().cores) {
        const double hertz = pmu::nominal_hertz((core.cpus.empty() ? pmu::online_cpus() : core.cpus).front());
        const double cycles_period = (hertz > 0 ? hertz : kAssumedHertz) / frequency;
        const pmu::MetricNeeds needs{static_cast<unsigned>(options.depth), pmu::this_cpu().threads_per_core,
                                     pmu::free_counters(catalog, core)};
        for (const auto& members : pmu::metric_groups(catalog, core, needs)) {
            for (const pmu::GroupedEvent& member : members)
                plan.events.push_back({.event = member.event,
                                       .group = group,
                                       .period = period_of(member, cycles_period, plan.events.size())});
            ++group;
        }
    }
    // In kernel mode the counters also see the sampling interrupts, and give them to the function
    // interrupted.
    for (PlannedEvent& planned : plan.events) planned.event.kernel = options.with_kernel;
    if (plan.events.empty()) {
        throw Error(
            fmt::format("Sepia does not know the counters of this CPU ({}). Use 'collect events' or 'collect "
                        "hotspots'.",
                        catalog.machine().model.text()));
    }
    return plan;
}

}  // namespace sepia::collector
