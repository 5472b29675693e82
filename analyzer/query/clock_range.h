// A range of clock time, which picks from the intervals of a continuous collection.
#pragma once

#include <string_view>

#include "common/os/clock.h"

namespace sepia::analyzer {

// Real time; `until` is outside.
struct ClockRange {
    Nanoseconds since = 0;
    Nanoseconds until = UINT64_MAX;

    bool is_everything() const { return since == 0 && until == UINT64_MAX; }
    bool holds(Nanoseconds time) const { return time >= since && time < until; }
};

// "2026-01-31 14:05[:30]" or "14:05[:30]" today, in local time or with a Z in UTC; "@SECONDS" since 1970; or
// "90s", "10m", "2h", "1d" before `now`. Throws Error.
Nanoseconds parse_clock_time(std::string_view typed, Nanoseconds now);

}  // namespace sepia::analyzer
