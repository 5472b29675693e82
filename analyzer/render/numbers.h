// Numbers as text shows them, in tables and in sentences.
#pragma once

#include <string>
#include <string_view>

#include "analyzer/render/report.h"
#include "common/os/clock.h"

namespace sepia::analyzer {

std::string format_count(uint64_t count);
std::string format_seconds(double seconds);

// Shows 0.0% and 100.0% only for exactly that.
std::string format_percent(double percent);

// "1 sample", "1,200 samples"
std::string counted(uint64_t count, std::string_view noun);

// Empty for an unknown value.
std::string format_value(const Value& value, Style style);

inline double percent_of(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : 100 * (static_cast<double>(part) / static_cast<double>(whole));
}

inline std::string format_duration(Nanoseconds time) {
    return format_seconds(to_seconds(time));
}

}  // namespace sepia::analyzer
