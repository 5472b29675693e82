#include <gtest/gtest.h>

#include "collector/backends/timer/sample_schedule.h"

namespace sepia::collector::timer {
namespace {

// Independent times would be off by 2.6 points on average, and by more than 5 in one run of twenty.
// The sequence nearly keeps step with a cycle of 5 ms, and is no better than they are there.
TEST(SampleSchedule, SplitsTheHalvesOfAPacedProgramEvenly) {
    for (const Nanoseconds cycle : {1'000'000, 2'000'000, 4'000'000, 5'000'000, 10'000'000, 16'666'667}) {
        for (uint64_t seed = 0; seed < 200; ++seed) {
            SampleSchedule schedule(seed);
            double quarters[4] = {};
            const Nanoseconds start = kSecond + seed * 123'457;
            for (Nanoseconds time = start; time < start + 3 * kSecond;) {
                time = schedule.next(time, 4 * kMillisecond);
                ++quarters[(time - start) % cycle * 4 / cycle];
            }
            ASSERT_NEAR(quarters[0] / (quarters[0] + quarters[1]), 0.5,
                        cycle == 5 * kMillisecond ? 0.08 : 0.04)
                << cycle;
            ASSERT_NEAR(quarters[0] + quarters[1] + quarters[2] + quarters[3], 750, 3);
        }
    }
}

}  // namespace
}  // namespace sepia::collector::timer
