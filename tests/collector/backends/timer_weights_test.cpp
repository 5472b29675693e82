#include <gtest/gtest.h>

#include "collector/backends/timer/sample_weights.h"

namespace sepia::collector::timer {
namespace {

TEST(SampleWeights, AlternatingGapsWeighAlikeAndAddUp) {
    SampleWeights weights;
    Nanoseconds totals[2] = {};
    for (int sample = 0; sample < 1000; ++sample)
        totals[sample % 2] += weights.weigh(sample % 2 == 0 ? 1000 : 7000, false);
    EXPECT_NEAR(totals[0] + totals[1], 4'000'000, 20'000);
    EXPECT_NEAR(totals[0], 2'000'000, 100'000);
}

TEST(SampleWeights, ALongSystemCallKeepsItsOwnTime) {
    SampleWeights weights;
    for (int sample = 0; sample < 10; ++sample) weights.weigh(4000, false);
    EXPECT_EQ(weights.weigh(90'000, true), 90'000);
    EXPECT_EQ(weights.weigh(4000, false), 4000);
}

}  // namespace
}  // namespace sepia::collector::timer
