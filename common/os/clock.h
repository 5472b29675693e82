// The clocks that Sepia reads. Every timestamp is CLOCK_MONOTONIC.
#pragma once

#include <cstdint>
#include <ctime>

namespace sepia {

using Nanoseconds = uint64_t;

inline constexpr Nanoseconds kMicrosecond = 1'000;
inline constexpr Nanoseconds kMillisecond = 1'000'000;
inline constexpr Nanoseconds kSecond = 1'000'000'000;

inline double to_seconds(Nanoseconds time) {
    return static_cast<double>(time) / kSecond;
}

namespace os {

inline Nanoseconds read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<Nanoseconds>(time.tv_sec) * kSecond + static_cast<Nanoseconds>(time.tv_nsec);
}

inline Nanoseconds now() {
    return read_clock(CLOCK_MONOTONIC);
}

}  // namespace os
}  // namespace sepia
