#include "collector/analyses/branches.h"

#include <fmt/format.h>

#include <utility>

#include "collector/plan/branch_records.h"
#include "common/os/error.h"

namespace sepia::collector {
namespace {

// About what a busy core takes.
constexpr uint64_t kTakenBranchesPerSecond = 500'000'000;

// A period with a factor in common with a loop's branches would meet only some points of that loop.
uint64_t prime_from(uint64_t number) {
    const auto is_prime = [&number] {
        for (uint64_t factor = 2; factor * factor <= number; ++factor) {
            if (number % factor == 0) return false;
        }
        return true;
    };
    while (!is_prime()) ++number;
    return number;
}

[[noreturn]] void refuse_branches(const std::string& why) {
    throw Error(fmt::format("cannot record branches: {}. {}", why, kWithoutBranchRecords));
}

}  // namespace

// With a fixed period of taken branches, every one is as likely to be recorded as any other. Samples by time
// would favour those of slow code.
std::vector<PlannedEvent> taken_branch_events(const pmu::Catalog& catalog, AnalysisOptions options) {
    if (options.period == 0) {
        options.period = prime_from(kTakenBranchesPerSecond /
                                    (options.frequency != 0 ? options.frequency : kDefaultFrequency));
    }
    std::vector<PlannedEvent> events;
    for (const pmu::CorePmu& core : catalog.machine().cores) {
        auto event = catalog.resolve_on(core, options.with_kernel ? "taken-branches" : "taken-branches:u");
        if (!event) event = catalog.resolve_on(core, options.with_kernel ? "branches" : "branches:u");
        if (event) events.push_back(sampled(std::move(*event), options));
    }
    if (events.empty()) refuse_branches("this CPU does not count branches");
    return events;
}

Plan plan_branches(const AnalysisOptions& options) {
    if (options.count)
        throw Error("--count takes no samples, so it has no branch records. Use it with: collect events");
    const pmu::Catalog catalog(options.perfmon_directory);
    if (!catalog.has_pmu()) refuse_branches(pmu::no_pmu_explanation());
    std::vector<PlannedEvent> recording =
        options.events.empty() ? taken_branch_events(catalog, options) : plan_events(options).events;

    Plan plan = plan_hotspots({.frequency = options.frequency,
                               .stacks = options.stacks.value_or(result::StackMode::none),
                               .stack_copy_bytes = options.stack_copy_bytes});
    for (PlannedEvent& planned : recording) {
        if (planned.event.core_type.empty()) {
            throw Error(
                fmt::format("{} is not an event of the CPU's cores, so its samples have no branch "
                            "records. Name one such as cycles:u, or leave out -e.",
                            planned.event.name));
        }
        planned.records_branches = true;
        ++planned.group;  // CPU time has the first.
        plan.events.push_back(planned);
        plan.fallback.push_back(planned);
    }
    return plan;
}

}  // namespace sepia::collector
