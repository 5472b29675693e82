// Turns the shim's ticks into the collector's time. The kernel steers its clock, so the rate keeps changing.
#pragma once

#include <optional>
#include <utility>

#include "features/mpi/collect/lanes.h"

namespace sepia::collector::mpi {

class TickClock {
public:
    // What lies between this reading and the one before is interpolated.
    void advance(ClockReading reading) {
        if (!first_) first_ = start_ = end_ = reading;
        if (reading.tick <= end_.tick || reading.time <= end_.time) return;
        start_ = std::exchange(end_, reading);
        rate_ = rate_since(start_);
        mean_rate_ = rate_since(*first_);
    }

    bool has_rate() const { return rate_ != 0; }

    // Far from two close readings, their rate would be too rough.
    Nanoseconds time_of(uint64_t tick) const {
        const auto since = static_cast<int64_t>(tick - start_.tick);
        return start_.time + scaled(since, since >= 0 ? rate_ : mean_rate_);
    }

    Nanoseconds length_of(uint64_t ticks) const { return scaled(static_cast<int64_t>(ticks), mean_rate_); }

private:
    static constexpr int kRateBits = 32;

    static Nanoseconds scaled(int64_t ticks, int64_t rate) {
        return static_cast<Nanoseconds>(static_cast<__int128_t>(ticks) * rate >> kRateBits);
    }

    int64_t rate_since(ClockReading earlier) const {
        return static_cast<int64_t>((static_cast<__uint128_t>(end_.time - earlier.time) << kRateBits) /
                                    (end_.tick - earlier.tick));
    }

    std::optional<ClockReading> first_;
    ClockReading start_;
    ClockReading end_;
    int64_t rate_ = 0;
    int64_t mean_rate_ = 0;
};

}  // namespace sepia::collector::mpi
