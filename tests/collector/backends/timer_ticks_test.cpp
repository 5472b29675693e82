#include <gtest/gtest.h>

#include <random>

#include "collector/backends/timer/lockstep_detector.h"

namespace sepia::collector::timer {
namespace {

constexpr Nanoseconds kTick = 4000;

Nanoseconds time_in_step(int samples, Nanoseconds gap, bool after_system_call = false) {
    LockstepDetector count;
    for (int sample = 0; sample < samples; ++sample) count.add(gap, kTick, after_system_call);
    return count.time_in_step();
}

TEST(LockstepDetector, BurstsThatMeetEveryTickOrDodgeMostAreInStep) {
    EXPECT_EQ(time_in_step(500, 1750), 500 * 1750);
    EXPECT_EQ(time_in_step(500, 1750, true), 500 * 1750);
    EXPECT_EQ(time_in_step(8, 250'000), 8 * 250'000);
}

TEST(LockstepDetector, SteadyWorkLongCallsAndFewSamplesAreNot) {
    EXPECT_EQ(time_in_step(100'000, 3800), 0);
    EXPECT_EQ(time_in_step(100'000, 4200), 0);
    EXPECT_EQ(time_in_step(500, 40'000, true), 0);
    EXPECT_EQ(time_in_step(10, 1750), 0);
}

TEST(LockstepDetector, BurstsAtRandomTimesAreNot) {
    std::mt19937 random(1);
    std::exponential_distribution<double> gaps(1.0 / kTick);
    for (int thread = 1; thread <= 300; ++thread) {
        LockstepDetector count;
        for (int sample = 0; sample < 5 * thread; ++sample)
            count.add(static_cast<Nanoseconds>(gaps(random)), kTick, false);
        EXPECT_EQ(count.time_in_step(), 0) << thread;
    }
}

}  // namespace
}  // namespace sepia::collector::timer
