#include "analyzer/waits/cpu_usage.h"

#include <algorithm>
#include <cmath>

#include "common/result/waits.h"
#include "common/text/split.h"

namespace sepia::analyzer {

namespace {

// Where changes were too many to keep, or were polled, a span says how long a thread ran but not just when.
// Everything is then averaged over windows, or two threads that take turns would seem to run at once.
uint64_t window_of(const result::Part& part) {
    constexpr uint64_t kPolledWindow = 100'000;
    const result::Traits& traits = part.run.traits;
    uint64_t window = traits.has(result::Trait::polled_states) || traits.has(result::Trait::partly_polled)
                          ? kPolledWindow
                          : 1;
    for (const result::Label& label : part.labels) {
        if (label.key == result::waits::kWindowKey)
            window = std::max<uint64_t>(window, text::parse_integer<uint32_t>(label.value).value_or(0));
    }
    return window;
}

}  // namespace

void CpuCounter::add(const result::Part& part, std::span<const result::Span> spans, uint64_t offset) {
    using enum result::SpanKind;
    const uint64_t window = window_of(part);
    const auto window_at = [&](uint64_t time) {
        return time < offset ? time : time - (time - offset) % window;
    };
    for (const result::Span& span : spans) {
        if (span.kind < running || span.kind > blocked || span.microseconds == 0) continue;
        const uint64_t start = span.start_microseconds;
        const uint64_t end = start + span.microseconds;
        steps_.insert(steps_.end(), {{.time = start, .alive = 1}, {.time = end, .alive = -1}});
        if (span.kind == blocked) continue;
        // From the window that holds an edge on, the level is changed by the part of it that lies after the
        // edge.
        for (const auto& [edge, sign] : {std::pair(start, 1.0F), std::pair(end, -1.0F)}) {
            const float before =
                sign * static_cast<float>(edge - window_at(edge)) / static_cast<float>(window);
            const float on_cpu = span.kind == running ? 1 : 0;
            steps_.push_back({window_at(edge), on_cpu * (sign - before), sign - before});
            if (before != 0) steps_.push_back({window_at(edge) + window, on_cpu * before, before});
        }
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
        const double level = std::max(std::round(running * 100) / 100, 0.0);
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
