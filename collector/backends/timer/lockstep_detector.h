// Tells whether a thread works in step with the scheduler's tick.
#pragma once

#include <algorithm>
#include <cmath>

#include "common/os/clock.h"

namespace sepia::collector::timer {

// Linux looks at CPU timers only at the tick, so the agent sees the same few moments of a thread that keeps
// step with it. Such a thread usually meets more or fewer ticks than its CPU time would by chance.
class LockstepDetector {
public:
    // `gap` is the CPU time since the previous sample, and `period` what that should be on average.
    void add(Nanoseconds gap, Nanoseconds period, bool after_system_call) {
        const double ticks = static_cast<double>(gap) / static_cast<double>(period);
        time_ += gap;
        samples_ += 1;
        most_ += ticks;
        // All the ticks within one call raise a single signal.
        least_ += after_system_call ? std::min(ticks, 1.0) : ticks;
    }

    // All of the thread's CPU time, or none.
    Nanoseconds time_in_step() const {
        return exceeds(samples_, most_) || exceeds(least_, samples_) ? time_ : 0;
    }

private:
    static constexpr double kDeviations = 4;
    static constexpr double kLeastRatio = 1.15;  // Interrupts and a hypervisor also take a little time.

    static bool exceeds(double more, double fewer) {
        return more > fewer * kLeastRatio && more - fewer > kDeviations * std::sqrt(more);
    }

    Nanoseconds time_ = 0;
    double samples_ = 0;
    double least_ = 0;
    double most_ = 0;
};

}  // namespace sepia::collector::timer
