// Reads the lines of `perf stat -x`, in any of its layouts and as spreadsheets save them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/clock.h"

namespace sepia::collector {

// [TIME,] [CPU or THREAD or CORE,CPUS,] VALUE, UNIT, EVENT, [CGROUP,] [SPREAD%,] RUNNING, SHARE, [METRIC...]
struct StatLine {
    enum class Status : uint8_t { counted, not_counted, not_supported };

    size_t number = 0;
    uint32_t run = 0;                 // Of those that --append has put in one file.
    std::optional<Nanoseconds> time;  // The end of its interval.
    std::string place;                // "CPU3", "S0-D0-C1", a thread or a cgroup; empty for everywhere.
    Status status = Status::counted;
    long double value = 0;  // Scaled by perf already.
    std::string unit;
    std::string event;
    std::optional<Nanoseconds> running;
    double percent = 100;
};

struct StatLines {
    std::vector<StatLine> lines;
    std::vector<size_t> skipped;  // The numbers of lines that hold other text, such as a title.
};

// Throws Error with `name`, the line and the fix.
StatLines read_stat_lines(std::string_view text, const std::string& name);

}  // namespace sepia::collector
