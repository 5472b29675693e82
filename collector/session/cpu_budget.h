// Chooses the sampling rate that keeps the collector within its share of a CPU, and says where none does.
#pragma once

#include <optional>

#include "common/os/clock.h"
#include "common/text/note.h"

namespace sepia::collector {

class CpuBudget {
public:
    // Since the collection began.
    struct Usage {
        Nanoseconds time = 0;
        Nanoseconds cpu_time = 0;  // The collector's.
        uint64_t samples = 0;
        uint64_t task_records = 0;

        Usage since(const Usage& earlier) const {
            return {time - earlier.time, cpu_time - earlier.cpu_time, samples - earlier.samples,
                    task_records - earlier.task_records};
        }
    };

    CpuBudget(double share, uint64_t frequency) : share_(share), asked_(frequency), frequency_(frequency) {}

    // A new rate, where it should change.
    std::optional<uint64_t> review(const Usage& now);

    // For a backend that cannot change its rate.
    void keep_rate() { can_change_rate_ = false; }

    // A warning where the collector has been over its budget since the last verdict.
    std::optional<Note> verdict(const Usage& now);

private:
    double load_of(const Usage& usage) const {
        return to_seconds(usage.cpu_time) / to_seconds(usage.time) / share_;
    }

    double share_;
    uint64_t asked_;
    uint64_t frequency_;
    bool can_change_rate_ = true;
    std::optional<Usage> window_start_;
    std::optional<Usage> judged_until_;
    double previous_load_ = 0;  // As a multiple of the budget.
    unsigned calm_windows_ = 0;
};

}  // namespace sepia::collector
