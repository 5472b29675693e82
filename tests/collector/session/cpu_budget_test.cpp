#include "collector/session/cpu_budget.h"

#include <gtest/gtest.h>

namespace sepia::collector {
namespace {

// A collector with a budget of 10 ms a second, whose samples have a known cost.
struct Simulation {
    CpuBudget budget{0.01, 1000};
    uint64_t frequency = 1000;
    Nanoseconds now = kSecond;
    Nanoseconds used = 0;

    void run(int seconds, Nanoseconds per_sample) {
        for (; seconds > 0; --seconds) {
            frequency = budget.review(now += kSecond, used += frequency * per_sample).value_or(frequency);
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

TEST(CpuBudget, IgnoresASingleBurst) {
    Simulation collector;
    collector.run(3, kMicrosecond);
    collector.run(1, 500 * kMicrosecond);
    collector.run(3, kMicrosecond);
    EXPECT_EQ(collector.frequency, 1000);
}

}  // namespace
}  // namespace sepia::collector
