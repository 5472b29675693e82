#include "collector/stages/clock_rate.h"

#include <algorithm>

namespace sepia::collector {

namespace {

constexpr uint64_t kFewestCycles = 10'000;
// Periods are set to last about one interval, so a far longer one only shows that the rate is still off.
constexpr Nanoseconds kLongestPeriodInIntervals = 8;

}  // namespace

ClockRate::ClockRate(double nominal_hertz, Nanoseconds sampling_interval)
    : interval_(sampling_interval),
      cycles_per_nanosecond_(nominal_hertz > 0 ? nominal_hertz / kSecond : 2.5) {}

Nanoseconds ClockRate::cpu_time(uint64_t cycles, Nanoseconds gap) {
    // A much shorter gap is from the first, tiny periods of frequency mode, and is mostly the interrupt
    // itself.
    if (cycles >= kFewestCycles && gap > interval_ / 2 && gap < interval_ * 4) {
        rates_[rates_seen_++ % rates_.size()] = static_cast<float>(cycles) / static_cast<float>(gap);
        if (rates_seen_ < 32 || rates_seen_ % 32 == 0) {
            auto rates = rates_;
            const size_t count = std::min<uint64_t>(rates_seen_, rates.size());
            float* percentile = rates.data() + count * 9 / 10;
            std::nth_element(rates.data(), percentile, rates.data() + count);
            cycles_per_nanosecond_ = *percentile;
        }
    }
    return std::min(static_cast<Nanoseconds>(static_cast<double>(cycles) / cycles_per_nanosecond_),
                    kLongestPeriodInIntervals * interval_);
}

}  // namespace sepia::collector
