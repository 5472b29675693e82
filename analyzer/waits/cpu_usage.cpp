#include "analyzer/waits/cpu_usage.h"

#include <algorithm>
#include <cmath>

#include "common/result/waits.h"
#include "common/text/split.h"

namespace sepia::analyzer {

void CpuCounter::add(const result::Part& part, std::span<const result::Span> spans, uint64_t offset) {
    using enum result::SpanKind;
    // Polling finds how long a thread ran, but not when.
    constexpr uint64_t kPolledWindow = 50'000;
    const uint64_t least_window = part.run.backend == "timer" ? kPolledWindow : 0;
    for (const result::Span& span : spans) {
        if (span.kind < running || span.kind > blocked || span.microseconds == 0) continue;
        const uint64_t start = span.start_microseconds;
        const uint64_t end = start + span.microseconds;
        steps_.insert(steps_.end(), {{.time = start, .alive = 1}, {.time = end, .alive = -1}});
        if (span.kind == blocked) continue;

        // A sum is spread over its window, or two threads that take turns would seem to run at once.
        const result::Label& label = part.labels[span.label];
        const uint64_t window = label.key == result::waits::kWindowKey
                                    ? text::parse_integer<uint32_t>(label.value).value_or(0)
                                    : least_window;
        const uint64_t from = window == 0 || start < offset ? start : start - (start - offset) % window;
        const uint64_t to = window == 0 ? end : from + (end - from + window - 1) / window * window;
        const float share = static_cast<float>(span.microseconds) / static_cast<float>(to - from);
        const float on_cpu = span.kind == running ? share : 0;
        steps_.insert(steps_.end(), {{from, on_cpu, share}, {to, -on_cpu, -share}});
    }
}

CpuUsage CpuCounter::finish() {
    std::sort(steps_.begin(), steps_.end(),
              [](const Step& one, const Step& other) { return one.time < other.time; });
    CpuUsage usage;
    double running = 0;
    double wanting = 0;
    int64_t alive = 0;
    for (size_t index = 0; index + 1 < steps_.size(); ++index) {
        running += steps_[index].running;
        wanting += steps_[index].wanting;
        alive += steps_[index].alive;
        const uint64_t from = steps_[index].time;
        const uint64_t to = steps_[index + 1].time;
        if (alive == 0 || from == to) continue;
        // Half a CPU is half of the time with one, and half with none.
        const double level = std::max(std::round(running * 1000) / 1000, 0.0);
        const auto fewer = static_cast<size_t>(level);
        const auto more = static_cast<size_t>(std::ceil(level));
        usage.by_cpus.resize(std::max(usage.by_cpus.size(), more + 1));
        usage.by_cpus[more] += (level - fewer) * (to - from);
        usage.by_cpus[fewer] += (1 - (level - fewer)) * (to - from);
        usage.most_wanted = std::max(usage.most_wanted, wanting);
        if (wanting >= 1.5) usage.parallel += to - from;
        if (wanting < 0.5 || wanting >= 1.5) continue;
        if (usage.serial.empty() || usage.serial.back().second != from) usage.serial.emplace_back(from, from);
        usage.serial.back().second = to;
    }
    return usage;
}

}  // namespace sepia::analyzer
