// How many CPUs the target's threads used, and wanted, at each moment.
#pragma once

#include <span>
#include <vector>

#include "common/result/part.h"

namespace sepia::analyzer {

// Times are in microseconds, and leave out those when no thread lived or collection was paused.
struct CpuUsage {
    std::vector<double> by_cpus;                        // The time with so many in use.
    double parallel = 0;                                // With several threads running or runnable.
    std::vector<std::pair<uint64_t, uint64_t>> serial;  // The stretches with just one, in order.
    double most_wanted = 0;  // The most threads that were running or runnable at once.
};

class CpuCounter {
public:
    // `spans` are timed from the origin, and the part began at `offset`.
    void add(const result::Part& part, std::span<const result::Span> spans, uint64_t offset);
    CpuUsage finish();

private:
    struct Step {
        uint64_t time = 0;
        float running = 0;
        float wanting = 0;
        int32_t alive = 0;
    };

    std::vector<Step> steps_;
};

}  // namespace sepia::analyzer
