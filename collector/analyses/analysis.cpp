#include "collector/analyses/analysis.h"

#include "collector/analyses/branches.h"
#include "collector/analyses/periods.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr Analysis kAnalyses[] = {
    {"hotspots", "hs", "CPU time by function and stack", false, plan_hotspots},
    {"events", "ev", "Samples or totals of the events named with -e", true, plan_events},
    {"uarch-exploration", "ue", "Why the code is slow: top-down metrics by function", false,
     plan_uarch_exploration},
    {"memory-access", "ma", "Load latency and data source, by code and by variable", true,
     plan_memory_access},
    {"branches", "br", "Which way branches go, from the CPU's branch records", true, plan_branches},
};

}  // namespace

std::span<const Analysis> analyses() {
    return kAnalyses;
}

Plan start_plan(const AnalysisOptions& options) {
    return {.stacks = options.stacks.value_or(result::StackMode::full),
            .stack_copy_bytes = options.stack_copy_bytes};
}

AnalysisOptions take_own_period(std::string& event, AnalysisOptions options) {
    constexpr std::string_view kModifier = ":period=";
    const size_t start = event.find(kModifier);
    if (start == std::string::npos) return options;
    const size_t digits = start + kModifier.size();
    const size_t end = std::min(event.find(':', digits), event.size());
    const auto period = text::parse_integer<int64_t>(std::string_view(event).substr(digits, end - digits));
    if (period.value_or(0) <= 0) throw Error("the period in " + event + " must be a whole number from 1 up");
    if (options.count) throw Error("--count takes no samples, so leave out the period in " + event);
    options.period = *period;
    event.erase(start, end - start);
    return options;
}

PlannedEvent sampled(pmu::Event event, const AnalysisOptions& options) {
    const bool is_clock = event.unit == EventUnit::nanoseconds;
    PlannedEvent planned{.event = std::move(event), .period = options.period, .measures_cpu_time = is_clock};
    if (options.period != 0) return planned;
    planned.frequency = options.frequency != 0 ? options.frequency : kDefaultFrequency;
    if (is_clock) planned.period = clock_period(planned.frequency);
    return planned;
}

}  // namespace sepia::collector
