#include "collector/analyses/memory_access.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/os/files.h"

namespace sepia::collector {
namespace {

// Loads that take 30 cycles or less hit a near cache, and would crowd out those that matter.
constexpr const char* kLoads = "cpu/mem-loads,ldlat=30,name=mem-loads/pp";
constexpr const char* kStores = "mem-stores:pp";

[[noreturn]] void refuse(const std::string& why) {
    throw Error(
        fmt::format("cannot sample memory accesses: {}. 'collect hotspots' works everywhere, and shows where "
                    "the time goes.",
                    why));
}

}  // namespace

std::vector<PlannedEvent> memory_events(const pmu::Catalog& catalog, const AnalysisOptions& options) {
    const pmu::Machine& machine = catalog.machine();
    if (!catalog.has_pmu()) refuse(pmu::no_pmu_explanation());
    if (os::exists(machine.pmu_directory + "/ibs_op"))
        return {sampled(catalog.resolve("ibs_op//").front(), options)};

    std::vector<PlannedEvent> events;
    uint32_t group = 0;
    for (const pmu::CorePmu& core : machine.cores) {
        const std::string listed = machine.pmu_directory + "/" + core.name;
        if (os::read_number(listed + "/caps/max_precise").value_or(1) == 0) continue;
        for (const auto& [file, spec] : {std::pair("mem-loads", kLoads), std::pair("mem-stores", kStores)}) {
            const auto event =
                os::exists(listed + "/events/" + file) ? catalog.resolve_on(core, spec) : std::nullopt;
            if (!event) continue;
            // From Golden Cove on, a load's source is right only in a group that this event leads.
            if (std::string_view(file) == "mem-loads" && os::exists(listed + "/events/mem-loads-aux")) {
                if (auto leader = catalog.resolve_on(core, "mem-loads-aux"))
                    events.push_back({std::move(*leader), group});
            }
            events.push_back(sampled(*event, options));
            events.back().group = group++;
        }
    }
    if (events.empty())
        refuse("this machine offers neither Intel's PEBS nor AMD's IBS. Virtual machines seldom do");
    return events;
}

Plan plan_memory_access(const AnalysisOptions& options) {
    if (options.count)
        throw Error("--count takes no samples, so it has no addresses. Use it with: collect events");
    Plan plan = start_plan(options);
    plan.traits = {result::Trait::memory};
    plan.events = options.events.empty() ? memory_events(pmu::Catalog(options.perfmon_directory), options)
                                         : plan_events(options).events;
    // A precise sample's registers and stack are those of a later moment, and unwind to wrong callers.
    plan.stacks = options.stacks.value_or(result::StackMode::none);
    for (PlannedEvent& planned : plan.events) {
        planned.samples_memory = planned.is_sampled();
        planned.event.registers.reset();  // So that the driver passes it on to perf_event_open.
    }
    return plan;
}

}  // namespace sepia::collector
