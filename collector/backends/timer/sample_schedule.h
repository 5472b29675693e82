// When the tracer takes its samples.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "common/os/clock.h"

namespace sepia::collector::timer {

// Time is cut into slots, with one sample in each. Its place in the slot moves on by the golden ratio, so the
// samples cover the cycle of a program that a clock paces, and far more evenly than random times would.
class SampleSchedule {
public:
    explicit SampleSchedule(uint64_t seed) : random_(seed) {}

    // The first sample after `earliest`, with slots of `interval` from now on.
    Nanoseconds next(Nanoseconds earliest, Nanoseconds interval) {
        slot_end_ = std::min(slot_end_, earliest + interval);
        if (earliest > slot_end_) slot_end_ += (earliest - slot_end_) / interval * interval;
        while (true) {
            // Some cycle is in step with any fixed sequence.
            place_ = slots_++ % kSlotsInASequence == 0 ? std::uniform_real_distribution()(random_)
                                                       : std::fmod(place_ + std::numbers::phi, 1.0);
            const Nanoseconds time =
                slot_end_ + static_cast<Nanoseconds>(place_ * static_cast<double>(interval));
            slot_end_ += interval;
            if (time > earliest) return time;
        }
    }

    // For threads that compete for a CPU. A stop then moves a thread's turns, and a sample that follows at a
    // foreseeable distance favours some part of a turn. Gaps with no memory favour none.
    Nanoseconds next_at_random(Nanoseconds earliest, Nanoseconds interval) {
        const double gap = std::exponential_distribution()(random_) * static_cast<double>(interval);
        return earliest + static_cast<Nanoseconds>(gap);
    }

private:
    static constexpr uint64_t kSlotsInASequence = 233;

    std::mt19937_64 random_;
    Nanoseconds slot_end_ = 0;
    uint64_t slots_ = 0;
    double place_ = 0;
};

}  // namespace sepia::collector::timer
