// The analyses that `collect` offers. Each turns the user's options into a plan.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collector/plan/plan.h"

namespace sepia::collector {

inline constexpr uint64_t kDefaultFrequency = 1000;

struct AnalysisOptions {
    uint64_t frequency = 0;  // 0 where it was not given; likewise the period.
    uint64_t period = 0;
    std::vector<std::string> events;
    bool count = false;
    std::optional<result::StackMode> stacks;
    uint32_t stack_copy_bytes = 0;
    std::string perfmon_directory;
    uint64_t depth = 3;  // Of the top-down tree, as far as the model goes.
    bool with_kernel = false;
    uint64_t sample_bytes = 0;  // 0 where it was not given.
};

struct Analysis {
    const char* name;
    const char* suffix;  // Of its results' names.
    const char* purpose;
    bool takes_events;  // -e, --period and --count
    Plan (*plan)(const AnalysisOptions&);
    // A report that needs all ranks. With one, the first rank waits for the others before its summary.
    const char* job_report = nullptr;
};

std::span<const Analysis> analyses();

Plan plan_hotspots(const AnalysisOptions& options);
Plan plan_events(const AnalysisOptions& options);
Plan plan_uarch_exploration(const AnalysisOptions& options);
Plan plan_memory_access(const AnalysisOptions& options);

// A plan with no events yet.
Plan start_plan(const AnalysisOptions& options);

// `event`, sampled by the options' period or frequency.
PlannedEvent sampled(pmu::Event event, const AnalysisOptions& options);

}  // namespace sepia::collector
