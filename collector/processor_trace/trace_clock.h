// Turns the time stamp counter, as a trace has it, into the time of the other records.
#pragma once

#include <algorithm>
#include <vector>

#include "common/os/clock.h"

namespace sepia::collector::pt {

class TraceClock {
public:
    // Both rise from one reading to the next; any other is passed over.
    void add_reading(uint64_t ticks, Nanoseconds time) {
        if (readings_.empty() || (ticks > readings_.back().ticks && time > readings_.back().time))
            readings_.push_back({ticks, time});
    }

    bool is_known() const { return readings_.size() > 1; }

    // Along the line through the two nearest readings. A packet has only the counter's lower 56 bits.
    Nanoseconds time_of(uint64_t ticks) const {
        const uint64_t base = readings_.front().ticks;
        ticks = base + static_cast<uint64_t>(static_cast<int64_t>((ticks - base) << 8) >> 8);
        const auto after =
            std::ranges::upper_bound(readings_.begin() + 1, readings_.end() - 1, ticks, {}, &Reading::ticks);
        const Reading& before = after[-1];
        const long double slope =
            static_cast<long double>(after->time - before.time) / (after->ticks - before.ticks);
        const long double time = before.time + slope * static_cast<int64_t>(ticks - before.ticks);
        return static_cast<Nanoseconds>(std::clamp<long double>(time, 0, INT64_MAX));
    }

private:
    struct Reading {
        uint64_t ticks = 0;
        Nanoseconds time = 0;
    };

    std::vector<Reading> readings_;
};

}  // namespace sepia::collector::pt
