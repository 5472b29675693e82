// A figure that changes over time, such as power or the size of the heap, for a timeline to draw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sepia::analyzer {

enum class CounterUnit : uint8_t { count, bytes, watts };

inline const char* name_of(CounterUnit unit) {
    return unit == CounterUnit::bytes ? "bytes" : unit == CounterUnit::watts ? "watts" : "count";
}

// The value holds until the next point, and after the last until the end of the run.
struct CounterPoint {
    uint64_t microseconds = 0;    // From the origin of all parts: see Parts::since_origin.
    std::optional<double> value;  // Nothing where it was not measured.

    bool operator==(const CounterPoint&) const = default;
};

struct CounterTrack {
    std::string name;  // "Heap". Where several would be alike, with what they are of: "Heap of redis (412)".
    CounterUnit unit = CounterUnit::count;
    std::vector<CounterPoint> points;  // In order of time, and of any number: a reader thins them.
};

}  // namespace sepia::analyzer
