#include "features/heap/memory_levels.h"

#include "common/result/feature_table.h"
#include "common/result/heap.h"
#include "features/heap/resident.h"

namespace sepia::features {
namespace {

// Appends what each stretch and each reading changes.
void add_level_changes(const analyzer::Parts& parts, const result::Part& part, MemoryLevels& all) {
    const auto clock_time = [&part](uint64_t microseconds) {
        return part.run.start_realtime + microseconds * kMicrosecond;
    };
    const auto from_origin = [&](uint64_t microseconds) {
        return parts.since_origin(clock_time(microseconds)) / kMicrosecond;
    };
    std::vector<MemoryLevel>& changes = all.levels;
    std::optional<uint64_t> time;
    bool was_rising = false;
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        for (const result::Sample& sample : samples) {
            const result::Event& event = part.events[sample.event];
            const bool rises = !takes_away(event.heap);
            if (clock_time(sample.microseconds) >= parts.range().until) continue;
            if (time != sample.microseconds || (was_rising && !rises))
                changes.push_back({from_origin(sample.microseconds)});
            time = sample.microseconds;
            was_rising = rises;
            const bool is_heap = memory_of(event) == result::Memory::heap;
            (is_heap ? changes.back().heap : changes.back().mapped) += heap_change(sample, event);
            changes.back().heap_variance += (rises ? 1 : -1) * variance_of(sample, event);
        }
    });
    const auto bytes_between = [](uint64_t before, uint64_t after) {
        return 1024 * (static_cast<double>(after) - static_cast<double>(before));
    };
    Resident before;
    for (const Resident& row : result::read_rows<Resident>(part)) {
        if (clock_time(row.microseconds) >= parts.range().until) break;
        changes.push_back({.microseconds = from_origin(row.microseconds),
                           .resident = bytes_between(before.kibibytes, row.kibibytes),
                           .resident_files = bytes_between(before.file_kibibytes, row.file_kibibytes),
                           .is_reading = true});
        before = row;
    }
    all.is_partial |= !part.run.regions.empty() ||
                      std::ranges::count(part.spans, result::SpanKind::pause, &result::Span::kind) != 0;
    all.end = std::max(all.end, from_origin(part.run.elapsed / kMicrosecond));
    for (const result::Event& event : part.events) all.distance = std::max(all.distance, event.period);
}

}  // namespace

MemoryLevels read_levels(const analyzer::Parts& parts) {
    MemoryLevels all;
    parts.for_each([&](const result::Part& part) {
        if (has_heap(part)) add_level_changes(parts, part, all);
    });
    std::ranges::stable_sort(all.levels, {}, &MemoryLevel::microseconds);
    for (size_t index = 1; index < all.levels.size(); ++index) {
        for (const auto figure : {&MemoryLevel::heap, &MemoryLevel::heap_variance, &MemoryLevel::mapped,
                                  &MemoryLevel::resident, &MemoryLevel::resident_files})
            all.levels[index].*figure += all.levels[index - 1].*figure;
    }
    return all;
}

bool has_allocations(const analyzer::Parts& parts) {
    bool found = false;
    parts.for_each([&found](const result::Part& part) { found |= has_heap(part); });
    return found;
}

std::vector<analyzer::CounterTrack> memory_tracks(const analyzer::Parts& parts, const analyzer::Query&) {
    const std::vector<MemoryLevel> levels = read_levels(parts).levels;
    std::vector<analyzer::CounterTrack> tracks;
    for (const auto& [name, figure] : {std::pair("Heap", &MemoryLevel::heap),
                                       {"Mapped memory", &MemoryLevel::mapped},
                                       {"Resident size", &MemoryLevel::resident}}) {
        auto& points = tracks.emplace_back(analyzer::CounterTrack{name, analyzer::CounterUnit::bytes}).points;
        for (const MemoryLevel& level : levels) {
            if (level.*figure != (points.empty() ? 0 : points.back().value))
                points.push_back({level.microseconds, level.*figure});
        }
    }
    return tracks;
}

}  // namespace sepia::features
