// Chooses the sampling rate that keeps the collector within its share of a CPU.
#pragma once

#include <optional>

#include "common/os/clock.h"

namespace sepia::collector {

class CpuBudget {
public:
    CpuBudget(double share, uint64_t frequency) : share_(share), asked_(frequency), frequency_(frequency) {}

    // Given the time and the collector's CPU time so far: a new rate, where it should change.
    std::optional<uint64_t> review(Nanoseconds now, Nanoseconds cpu_time);

private:
    double share_;
    uint64_t asked_;
    uint64_t frequency_;
    Nanoseconds window_start_ = 0;
    Nanoseconds cpu_time_then_ = 0;
    double previous_load_ = 0;  // As a multiple of the budget.
    unsigned calm_windows_ = 0;
};

}  // namespace sepia::collector
