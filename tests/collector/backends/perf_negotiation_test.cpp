// Against made-up kernels, which refuse what Linux's source says that it refuses.
#include <gtest/gtest.h>

#include <cerrno>
#include <map>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/negotiate.h"
#include "collector/backends/perf/refusals.h"
#include "tests/support/error_of.h"

namespace sepia::collector::perf {
namespace {

using Tried = std::span<const PlannedEvent>;

TEST(Negotiation, TakesTheClockForCpuTimeWhereCyclesWouldLeaveOutTheKernel) {
    const auto timing = [](const char* name, EventUnit unit) {
        return PlannedEvent{
            .event = {.name = name, .unit = unit}, .frequency = 1000, .measures_cpu_time = true};
    };
    const Plan plan{.events = {timing("cycles", EventUnit::cycles)},
                    .fallback = {timing("cpu-clock", EventUnit::nanoseconds)}};
    const auto unprivileged = [](Tried group, bool) { return group.back().event.kernel ? EACCES : 0; };
    const pmu::Event event = negotiate(plan, true, unprivileged).setup.events.at(0).event;
    EXPECT_EQ(event.name, "cpu-clock");
    EXPECT_FALSE(event.kernel);
    EXPECT_EQ(negotiate(plan, true, [](Tried, bool) { return 0; }).setup.events.at(0).event.name, "cycles");
}

// perf_event_open and perf_ibs_init. `version` is 614 for Linux 6.14.
TryGroup kernel_with_ibs(int version, bool is_root) {
    return [=](Tried group, bool on_whole_cpu) {
        const perf_event_attr attributes = event_attributes(group.back(), result::StackMode::none, 0);
        if (!is_root && (!attributes.exclude_kernel || on_whole_cpu)) return EACCES;
        if (attributes.exclude_kernel && (version < 614 || (attributes.config2 & 1) == 0)) return EINVAL;
        if (attributes.sample_period % 16 != 0) return EINVAL;
        return version < 602 && !on_whole_cpu ? EINVAL : 0;
    };
}

Plan ibs_plan() {
    return {.events = {{.event = {.name = "ibs_op//", .pmu = "ibs_op", .perf_type = 11}, .period = 100003}}};
}

TEST(Negotiation, FiltersIbsInSoftwareForAnOrdinaryUser) {
    const Granted granted = negotiate(ibs_plan(), true, kernel_with_ibs(614, false));
    EXPECT_FALSE(granted.setup.events.at(0).event.kernel || granted.needs_whole_cpus);
    EXPECT_EQ(granted.setup.events.at(0).period, 100000);
    const std::string message =
        test::error_of([] { negotiate(ibs_plan(), true, kernel_with_ibs(612, false)); });
    EXPECT_NE(message.find("takes Linux 6.14"), std::string::npos) << message;
}

TEST(Negotiation, TakesIbsFromWholeCpusOnlyWhereItMustAndMay) {
    Plan plan = ibs_plan();
    EXPECT_FALSE(negotiate(plan, true, kernel_with_ibs(612, true)).needs_whole_cpus);
    EXPECT_TRUE(negotiate(plan, true, kernel_with_ibs(601, true)).needs_whole_cpus);
    plan.may_sample_whole_cpus = false;
    const std::string message = test::error_of([&] { negotiate(plan, true, kernel_with_ibs(601, true)); });
    EXPECT_NE(message.find("only for whole CPUs"), std::string::npos) << message;
}

// It has two counters for the events named "low", and does not know "new".
int kernel_with_few_counters(Tried group, bool /*on_whole_cpu*/) {
    const auto is_low = [](const PlannedEvent& planned) { return planned.event.name.starts_with("low"); };
    return group.back().event.name == "new" || std::ranges::count_if(group, is_low) > 2 ? EINVAL : 0;
}

Plan plan_of_groups(const std::vector<std::vector<const char*>>& groups) {
    Plan plan{.traits = {result::Trait::top_down}};
    for (uint32_t group = 0; group < groups.size(); ++group) {
        for (const char* name : groups[group]) plan.events.push_back({{.name = name}, group, 1009});
    }
    return plan;
}

TEST(Negotiation, SplitsATopDownGroupThatIsRefusedAndLeavesOutWhatNoGroupTakes) {
    const Plan plan = plan_of_groups({{"cycles", "low1", "low2", "low3", "new", "any"}, {"new", "follower"}});
    const auto setup = negotiate(plan, true, kernel_with_few_counters).setup;
    std::map<uint32_t, std::string> groups;
    for (const PlannedEvent& planned : setup.events) groups[planned.group] += planned.event.name + " ";
    EXPECT_EQ(groups, (decltype(groups){{0, "cycles low1 low2 any "}, {2, "cycles low3 "}}));
    ASSERT_EQ(setup.notes.size(), 1);
    EXPECT_TRUE(setup.notes[0].is_warning() &&
                setup.notes[0].text.starts_with("This kernel refused follower, new,"))
        << setup.notes[0].text;
}

TEST(Negotiation, RefusesAGroupThatTheUserNamedAndATopDownPlanWithNothingLeft) {
    Plan named = plan_of_groups({{"low1", "low2", "low3"}});
    named.traits = {};
    EXPECT_THROW(negotiate(named, true, kernel_with_few_counters), Refusal);
    EXPECT_THROW(negotiate(plan_of_groups({{"cycles", "new"}}), true, kernel_with_few_counters), Refusal);
}

TEST(Refusals, DoNotTakeCapPerfmonToLiftDebiansLevel) {
    const Privileges perfmon{.paranoid = 3, .has_perfmon = true};
    EXPECT_FALSE(perfmon.lift_paranoia());
    EXPECT_TRUE((Privileges{.paranoid = 2, .has_perfmon = true}.lift_paranoia()));
    EXPECT_TRUE((Privileges{.paranoid = 3, .has_sys_admin = true}.lift_paranoia()));
    EXPECT_EQ(refusal_for(EACCES, {}, true, perfmon).fix(),
              "CAP_PERFMON does not lift that level, but CAP_SYS_ADMIN does. Run: sudo sysctl "
              "kernel.perf_event_paranoid=2");
}

}  // namespace
}  // namespace sepia::collector::perf
