#include "collector/import/perf_data/stamp.h"

namespace sepia::collector::perf_data {

std::optional<Stamp> stamp_of(const perf_records::Record& record, const Recording& recording) {
    if (recording.events.empty()) return std::nullopt;
    const RecordedEvent& first = recording.events.front();
    if (!record.is_sample() && !first.attributes.sample_id_all) return Stamp{};

    Stamp stamp;
    const uint64_t id = first.layout.id_of(record);  // perf sees to it that all events have it at one place.
    if (const auto counter = recording.counters.find(id); counter != recording.counters.end()) {
        stamp.counter = counter->second;
    } else if (id != 0 && recording.events.size() > 1) {
        return record.is_sample() ? std::nullopt : std::optional(stamp);
    }
    stamp.time = recording.events[stamp.counter.event].layout.time_of(record);
    if (stamp.time > INT64_MAX) stamp.time = 0;
    return stamp;
}

}  // namespace sepia::collector::perf_data
