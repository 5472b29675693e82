// Shares a thread's CPU time out among its samples.
#pragma once

#include <algorithm>

#include "common/os/clock.h"

namespace sepia::collector::timer {

// Samples come by the wall clock, so in a thread that works in bursts the CPU time since the previous one
// depends on where in a burst a sample falls: weighing by it would favour the code that comes late. Each
// sample gets the recent mean instead, corrected so that the total follows the clock.
class SampleWeights {
public:
    // A system call puts a sample off until it returns, so a long gap that ends in one is really that call's.
    Nanoseconds weigh(Nanoseconds gap, bool after_system_call) {
        const auto time = static_cast<double>(gap);
        if (after_system_call && samples_ >= kFirstSamples && time > kLongGap * mean_) return gap;
        mean_ += (time - mean_) / std::min(++samples_, kMemory);
        if (samples_ <= kFirstSamples) return gap;  // Too few for a mean, and the thread may end here.
        const double weight = std::max(mean_ + owed_ / kRepayment, mean_ / 4);
        owed_ += time - weight;
        return static_cast<Nanoseconds>(weight);
    }

private:
    static constexpr double kFirstSamples = 3;
    static constexpr double kMemory = 32;
    static constexpr double kRepayment = 8;
    static constexpr double kLongGap = 2.5;

    double samples_ = 0;
    double mean_ = 0;
    double owed_ = 0;
};

}  // namespace sepia::collector::timer
