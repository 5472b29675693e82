// An amount of memory that comes from samples, with its error.
#pragma once

#include <cmath>

#include "common/result/heap.h"

namespace sepia::features {

struct Estimate {
    uint64_t bytes = 0;
    uint64_t blocks = 0;
    double variance = 0;
    double variance_of_blocks = 0;

    Estimate& operator+=(const Estimate& more) {
        bytes += more.bytes;
        blocks += more.blocks;
        variance += more.variance;
        variance_of_blocks += more.variance_of_blocks;
        return *this;
    }
};

// The blocks that one sample sums up come from one stack, and are taken to be of one size.
inline Estimate estimate_of(const result::Sample& sample, const result::Event& event) {
    const auto blocks = static_cast<double>(sample.blocks);
    return {sample.period, sample.blocks, variance_of(sample, event),
            std::max(blocks * (blocks / static_cast<double>(sample.count()) - 1), 0.0)};
}

// Half the width of a 95% interval. `distance` is the mean between samples, in bytes. With no sample at all
// it is three distances, as that much goes unseen one time in twenty.
inline uint64_t margin_of(double variance, uint64_t distance) {
    constexpr double kDeviations = 1.96;
    const double unseen = distance <= 1 ? 0 : 3.0 * static_cast<double>(distance);
    return std::llround(std::min(std::hypot(kDeviations * std::sqrt(std::max(variance, 0.0)), unseen), 1e18));
}

inline uint64_t margin_of_blocks(const Estimate& estimate) {
    return margin_of(estimate.variance_of_blocks, 1);
}

}  // namespace sepia::features
