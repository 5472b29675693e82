#include "analyzer/query/device_time.h"

#include <algorithm>

#include "common/result/feature_table.h"
#include "common/result/offload.h"
#include "common/result/unknown_cpu.h"

namespace sepia::analyzer {

std::optional<result::Part> with_device_time(const result::Part& part, const Query& query) {
    if (query.event != kDeviceTime || !has_offloads(part)) return std::nullopt;
    std::vector<result::Sample> samples;
    for (const result::Offload& row : result::read_rows<result::Offload>(part)) {
        if (!row.is_timed()) continue;
        // A sample stands for the time before it. This is its end, but for a part of the call's length.
        const Nanoseconds end = row.start + (row.merged == 0 ? row.delay + row.device_time : 0);
        samples.push_back(
            {.microseconds =
                 (std::max(end, part.run.start_monotonic) - part.run.start_monotonic) / kMicrosecond,
             .period = row.device_time,
             .thread = row.thread,
             .cpu = result::kUnknownCpu,
             .event = static_cast<result::EventId>(part.events.size()),
             .callers = row.callers,
             .leaf = row.leaf,
             .labels = row.labels,
             .merged = static_cast<uint32_t>(row.merged)});
    }
    std::ranges::stable_sort(samples, {}, &result::Sample::microseconds);
    result::Part timed = part;
    timed.events.push_back({.name = kDeviceTime, .unit = EventUnit::nanoseconds});
    result::add_samples(timed, samples);
    return timed;
}

}  // namespace sepia::analyzer
