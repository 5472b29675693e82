// Turns a period of cycles into CPU time, from the samples alone.
#pragma once

#include <array>
#include <cstdint>

#include "common/os/clock.h"

namespace sepia::collector {

// Two samples in a row of one thread on one CPU give a rate: the period over the time between them. It is too
// low if the thread slept, was preempted or ran uncounted kernel code in between, and never too high. So the
// clock's rate is taken as the 90th percentile of the latest 128, and as the nominal rate until there is one.
class ClockRate {
public:
    ClockRate(double nominal_hertz, Nanoseconds sampling_interval);

    // `gap` is the time since the thread's previous sample, or 0 where that was on another CPU.
    Nanoseconds cpu_time(uint64_t cycles, Nanoseconds gap);

private:
    Nanoseconds interval_;
    double cycles_per_nanosecond_;
    std::array<float, 128> rates_{};
    uint64_t rates_seen_ = 0;
};

}  // namespace sepia::collector
