#include "collector/session/cpu_budget.h"

#include <gtest/gtest.h>

namespace sepia::collector {
namespace {

// A collector with a budget of 10 ms a second, whose samples have a known cost.
struct Simulation {
    CpuBudget budget{0.01, 1000};
    uint64_t frequency = 1000;
    CpuBudget::Usage usage;

    // A task record costs 20 microseconds.
    void run(int seconds, Nanoseconds per_sample, uint64_t task_records = 0) {
        for (; seconds > 0; --seconds) {
            usage.time += kSecond;
            usage.cpu_time += frequency * per_sample + task_records * 20 * kMicrosecond;
            usage.samples += frequency;
            usage.task_records += task_records;
            frequency = budget.review(usage).value_or(frequency);
        }
    }
};

TEST(CpuBudget, LowersTheRateUnderLoadAndRestoresItAfterwards) {
    Simulation collector;
    collector.run(10, 100 * kMicrosecond);
    EXPECT_LE(collector.frequency, 100);
    EXPECT_GE(collector.frequency, 50);
    collector.run(200, kMicrosecond);
    EXPECT_EQ(collector.frequency, 1000);
}

TEST(CpuBudget, InAStormOfForksItKeepsTheRateAndSaysWhatItUsed) {
    Simulation collector;
    collector.run(10, kMicrosecond, 9000);
    EXPECT_EQ(collector.frequency, 1000);
    const Note verdict = collector.budget.verdict(collector.usage).value();
    EXPECT_TRUE(verdict.is_warning());
    EXPECT_TRUE(
        verdict.text.starts_with("--cpu-budget was not held: the collector used 18.1% of a CPU, and 1% was "
                                 "allowed. Most of that went to following new processes"))
        << verdict.text;
    collector.run(10, kMicrosecond);
    EXPECT_FALSE(collector.budget.verdict(collector.usage));
}

TEST(CpuBudget, ALowerRateThatHoldsItIsNoCauseForAWarning) {
    Simulation collector;
    collector.run(60, 50 * kMicrosecond);
    EXPECT_LT(collector.frequency, 200);
    EXPECT_FALSE(collector.budget.verdict(collector.usage));
}

TEST(CpuBudget, IgnoresASingleBurst) {
    Simulation collector;
    collector.run(3, kMicrosecond);
    collector.run(1, 500 * kMicrosecond);
    collector.run(3, kMicrosecond);
    EXPECT_EQ(collector.frequency, 1000);
}

}  // namespace
}  // namespace sepia::collector
