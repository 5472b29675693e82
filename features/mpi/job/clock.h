// The time of a whole job, and what must be added to one host's clock to give it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sepia::analyzer::mpi {

// Nanoseconds from the origin of all parts. It is negative before --since.
using Time = int64_t;

// Beyond any time of a trace, and small enough for differences.
inline constexpr Time kNever = Time{1} << 61;

inline double seconds_of(Time time) {
    return static_cast<double>(time) / 1e9;
}

struct Period {
    Time from = -kNever;
    Time to = kNever;

    Time length() const { return std::max<Time>(to - from, 0); }
    bool holds(Time time) const { return time >= from && time < to; }
    Period cut_to(const Period& other) const { return {std::max(from, other.from), std::min(to, other.to)}; }
};

// Straight lines through `offsets`, which lie `step` apart from `first` on. It goes on for one more step at
// each end.
struct Correction {
    std::vector<Time> offsets = {0};
    Time first = 0;
    Time step = 1;

    Time at(Time time) const {
        if (offsets.size() == 1) return offsets.front();
        const auto last = static_cast<double>(offsets.size() - 1);
        const double place =
            std::clamp(static_cast<double>(time - first) / static_cast<double>(step), -1.0, last + 1);
        const auto index = static_cast<size_t>(std::clamp(place, 0.0, last - 1));
        const auto rise = static_cast<double>(offsets[index + 1] - offsets[index]);
        return offsets[index] + static_cast<Time>(rise * (place - static_cast<double>(index)));
    }
};

}  // namespace sepia::analyzer::mpi
