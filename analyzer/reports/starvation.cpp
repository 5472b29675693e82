#include "analyzer/reports/starvation.h"

#include <fmt/format.h>

#include "analyzer/render/numbers.h"
#include "common/result/feature_table.h"
#include "common/result/starvation.h"

namespace sepia::analyzer {

void StarvationFigures::add(const result::Part& part, Notes& notes) {
    try {
        for (const result::Starvation& row : result::read_rows<result::Starvation>(part)) {
            in_line = in_line.value_or(0) + row.in_line;
            if (row.has_throttled != 0) throttled = throttled.value_or(0) + row.throttled;
        }
    } catch (const Error& error) {
        notes.push_back(warning(error.what()));
    }
}

void add_starvation_facts(const StarvationFigures& figures, std::vector<Fact>& facts) {
    const auto seconds = [](std::optional<Nanoseconds> time) {
        return time ? Value(to_seconds(*time)) : Value();
    };
    facts.push_back({"cpu_wait_seconds", seconds(figures.in_line)});
    facts.push_back({"cgroup_throttled_seconds", seconds(figures.throttled)});
}

std::string throttling_text(Nanoseconds throttled) {
    return fmt::format(
        " Its cgroup was throttled for {}: raise its CPU limit (cpu.max, CPUQuota, or a container's --cpus).",
        format_duration(throttled));
}

std::string cause_of_waiting(const StarvationFigures& figures, Nanoseconds waited) {
    if (!figures.in_line) return "";
    const Nanoseconds in_line = std::min(*figures.in_line, waited);
    if (in_line < waited / 5)
        return " It was blocked: asleep, or waiting for a lock, for I/O or for another process.";
    const std::string figure = format_duration(in_line);
    std::string text =
        in_line >= waited / 2
            ? fmt::format(" It was starved of a CPU: for at least {} it was ready to run, but had none.",
                          figure)
            : fmt::format(
                  " It was partly blocked, and partly starved of a CPU: for at least {} it was ready to "
                  "run, but had none.",
                  figure);
    if (figures.throttled.value_or(0) > in_line / 4) return text + throttling_text(*figures.throttled);
    return text + " Other work had the CPUs that it may use: 'collect hotspots --system-wide' shows which.";
}

}  // namespace sepia::analyzer
