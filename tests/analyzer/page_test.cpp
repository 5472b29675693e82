#include <gtest/gtest.h>

#include <algorithm>

#include "analyzer/html/page_counters.h"

namespace sepia::analyzer {
namespace {

TEST(PageCounters, TheValueThatHoldsAtTheStartOfARangeIsKept) {
    const std::vector<CounterPoint> points = {{0, 1}, {10, 2}, {20, 3}, {30, 4}};
    EXPECT_EQ(thinned(points, {15, 30}), (std::vector<CounterPoint>{{10, 2}, {20, 3}}));
}

TEST(PageCounters, ThinningKeepsASpikeAGapAndTheLastValue) {
    std::vector<CounterPoint> points;
    for (uint64_t time = 0; time < 200'000; ++time) points.push_back({time, 100 + time % 7});
    points[77'777].value = 5000;
    points[123'456].value.reset();
    const std::vector<CounterPoint> kept = thinned(points, {0, 200'000});
    EXPECT_LE(kept.size(), 15'000U);
    EXPECT_TRUE(std::ranges::is_sorted(kept, {}, &CounterPoint::microseconds));
    for (const size_t index : {77'777, 123'456, 199'999})
        EXPECT_EQ(std::ranges::count(kept, points[index]), 1);
}

}  // namespace
}  // namespace sepia::analyzer
