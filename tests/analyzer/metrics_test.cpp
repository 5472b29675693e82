// Metrics by function, from samples whose periods are known.
#include <gtest/gtest.h>

#include <algorithm>

#include "analyzer/metrics/core_metrics.h"
#include "analyzer/reports/hw_events.h"
#include "analyzer/reports/uarch.h"
#include "tests/analyzer/made_part.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kPeriod = 1000;

// A Zen 4 run in two groups, each with half of the time. The second group met `stalls` twice as often as the
// first did, as happens when a program's phases fall into step with the rotation.
MadePart multiplexed_run() {
    struct Sampled {
        const char* name;
        uint32_t group;
        size_t stalls, works, rare;
    };
    constexpr Sampled kEvents[] = {{"cycles", 0, 1000, 2000, 2},
                                   {"ex_ret_ops", 0, 1200, 10800, 3},
                                   {"cycles", 1, 2000, 1000, 2},
                                   {"de_no_dispatch_per_slot.backend_stalls", 1, 8400, 300, 9}};
    MadePart made;
    made.part.run.cpu_model = "AuthenticAMD-25-11-1";
    made.part.run.threads_per_core = 1;
    made.part.events.clear();
    made.next = {.period = kPeriod};
    for (const Sampled& event : kEvents) {
        made.next.event = made.part.events.size();
        made.part.events.push_back({event.name, EventUnit::events, "cpu", "core", event.group, kPeriod});
        made.part.counts.push_back({.event = made.next.event,
                                    .value = kPeriod * (event.stalls + event.works + event.rare),
                                    .enabled = 2 * kSecond,
                                    .running = kSecond});
        made.add("main stalls", event.stalls);
        made.add("main works", event.works);
        made.add("main rare", event.rare);
    }
    return made;
}

MetricValue metric_of(const std::string& function, const std::string& name) {
    const EventTable table = tally_events(multiplexed_run().parts(), {});
    const CoreMetrics core(table, "core", "");
    const auto row =
        std::find_if(table.rows.begin(), table.rows.end(), [&](auto& one) { return one.label == function; });
    return core.evaluate(row->tallies, false)
        .values.at(core.model().find(name) - core.model().metrics.data());
}

TEST(Metrics, TakeEachEventAgainstTheCyclesOfItsOwnGroup) {
    EXPECT_NEAR(metric_of("stalls", "Retiring").value.value_or(0), 20, 1e-9);
    EXPECT_NEAR(metric_of("stalls", "Backend_Bound").value.value_or(0), 70, 1e-9);
    EXPECT_NEAR(metric_of("works", "Retiring").value.value_or(0), 90, 1e-9);
    EXPECT_FALSE(metric_of("works", "Frontend_Bound").value);
}

TEST(Metrics, HaveTheErrorOfABinomialShare) {
    // 70% times the root of (1 - 8400 / 8709) / 8400 + (1 - 2000 / 3002) / 2000.
    EXPECT_NEAR(metric_of("stalls", "Backend_Bound").error, 0.916, 0.01);
    EXPECT_EQ(metric_of("stalls", "Backend_Bound").doubt, Doubt::none);
    EXPECT_EQ(metric_of("rare", "Backend_Bound").doubt, Doubt::few_samples);
}

TEST(UarchReport, AdvisesOnlyWhereTheSamplesSupportIt) {
    const std::string text = rendered(uarch_report, multiplexed_run().parts(), {.limit = 0});
    EXPECT_TRUE(contains(text, "stalls: Backend_Bound")) << text;
    EXPECT_TRUE(contains(text, "works: Retiring")) << text;
    EXPECT_TRUE(contains(text, "75.0%?")) << text;
    EXPECT_FALSE(contains(text, "rare:")) << text;
}

TEST(UarchReport, WarnsWhereSamplingWasThrottled) {
    MadePart made = multiplexed_run();
    EXPECT_FALSE(contains(rendered(uarch_report, made.parts(), {}), "throttled"));
    made.part.run.throttles = 3;
    EXPECT_TRUE(contains(rendered(uarch_report, made.parts(), {}), "Warning: Sampling was throttled"));
}

TEST(HwEventsReport, ScalesEachFunctionsCountToTheWholeTime) {
    const std::string csv = rendered(hw_events_report, multiplexed_run().parts(),
                                     {.query = {.event = "ex_ret_ops"}, .format = Format::csv});
    const auto lines = text::lines(csv);
    ASSERT_EQ(lines.size(), 4);
    EXPECT_TRUE(lines[0].starts_with("ex_ret_ops,cycles,de_no_dispatch_per_slot.backend_stalls,function"))
        << csv;
    EXPECT_TRUE(lines[1].starts_with("21600000,3000000,600000,works")) << csv;
}

TEST(HwEventsReport, FiltersItsTotals) {
    const EventTable table =
        tally_events(multiplexed_run().parts(), {.filters = {{Key::function, "stalls"}}});
    EXPECT_NEAR(table.events.at(1).total.count.value_or(0), 2 * 1200 * kPeriod, 1e-3);
    EXPECT_EQ(table.rows.size(), 1);
}

}  // namespace
}  // namespace sepia::analyzer
