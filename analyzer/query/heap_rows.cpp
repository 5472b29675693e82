#include "analyzer/query/heap_rows.h"

#include <fmt/format.h>

#include "analyzer/query/profile.h"
#include "analyzer/query/selection.h"
#include "common/containers/flat_map.h"
#include "common/text/bytes.h"

namespace sepia::analyzer {
namespace {

using result::HeapRole;
using result::kMemories;
using result::Sample;

constexpr uint64_t kMappedBytesThatMatter = 1 << 20;

size_t memory_index(const result::Event& event) {
    return static_cast<size_t>(memory_of(event));
}

// The query's range, and that of --since and --until, by the part's own clock.
TimeRange range_in(const result::Part& part, const Parts& parts, const TimeRange& asked) {
    const Nanoseconds start = part.run.start_realtime;
    const auto own_time = [start](Nanoseconds time) {
        return (std::max(time, start) - start) / kMicrosecond;
    };
    const auto from_origin = [&](uint64_t microseconds) {
        const bool is_endless = microseconds > (UINT64_MAX - parts.origin()) / kMicrosecond;
        return own_time(is_endless ? UINT64_MAX : parts.origin() + microseconds * kMicrosecond);
    };
    return {from_origin(asked.from), std::min(from_origin(asked.to), own_time(parts.range().until))};
}

struct HeapPeak {
    int64_t bytes = 0;
    uint64_t samples_before = 0;  // Stored ones.
    uint64_t microseconds = 0;
};

// A filter of processes chooses whose peak is meant. Any other only selects from what was held then.
std::array<HeapPeak, kMemories> find_peaks(const result::Part& part, const Query& query, TimeRange range) {
    Query of_processes{.filters = query.filters};
    std::erase_if(of_processes.filters, [](const Filter& filter) {
        return filter.key != Key::process && filter.key != Key::cgroup;
    });
    Selection selection(part, of_processes);
    std::array<HeapPeak, kMemories> peaks;
    std::array<uint64_t, kMemories> levels{};
    uint64_t seen = 0;
    result::for_each_sample_chunk(part, [&](std::span<const Sample> samples) {
        for (const Sample& sample : samples) {
            ++seen;
            if (sample.microseconds >= range.to || !selection.accepts(sample)) continue;
            const result::Event& event = part.events[sample.event];
            const auto level =
                static_cast<int64_t>(levels[memory_index(event)] += heap_change(sample, event));
            HeapPeak& peak = peaks[memory_index(event)];
            if (sample.microseconds < range.from || level > peak.bytes)
                peak = {level, seen, std::max(sample.microseconds, range.from)};
        }
    });
    return peaks;
}

// What each stack of each thread holds. The sums wrap around while frees are ahead of their allocations.
class Holdings {
public:
    void add(const Sample& sample, bool takes_away) {
        const auto number = [](FlatMap<uint32_t>& ids, uint32_t one, uint32_t other) {
            return ids.find_or_make(pair_key(one, other), [next = ids.size()] { return next; });
        };
        const uint32_t site = number(sites_, number(stacks_, sample.callers, sample.leaf),
                                     number(owners_, sample.thread, sample.labels));
        if (site == sums_.size()) {
            sums_.push_back({.thread = sample.thread,
                             .cpu = sample.cpu,
                             .callers = sample.callers,
                             .leaf = sample.leaf,
                             .labels = sample.labels});
        }
        const auto change = [&](auto member) {
            sums_[site].*member += takes_away ? 0 - sample.*member : sample.*member;
        };
        change(&Sample::period);
        change(&Sample::merged);
        change(&Sample::blocks);
        change(&Sample::variance);
    }

    std::vector<Sample> as_samples(result::EventId event, uint64_t microseconds) const {
        std::vector<Sample> samples;
        for (Sample sum : sums_) {
            if (static_cast<int64_t>(sum.period) <= 0) continue;
            sum.event = event;
            sum.microseconds = microseconds;
            samples.push_back(sum);
        }
        return samples;
    }

private:
    FlatMap<uint32_t> stacks_, owners_, sites_;
    std::vector<Sample> sums_;
};

// One of the events `peak` and `live`.
struct HeapMoment {
    result::EventId event = 0;
    uint64_t microseconds = 0;
    uint64_t samples_before = UINT64_MAX;
    uint64_t ended_before = UINT64_MAX;  // A process that ended before this time no longer counts.
    Holdings holdings;
};

}  // namespace

void HeapRows::for_each_chunk(const result::Part& part, const std::vector<uint32_t>& series,
                              const Visitor& visit) {
    // It comes first, as it is the one to notice a damaged part among several.
    parts_.for_each_chunk(part, visit);

    const TimeRange range = range_in(part, parts_, query_.time);
    const auto peaks = find_peaks(part, query_, range);
    const uint64_t end = part.run.elapsed / kMicrosecond;
    std::vector<HeapMoment> moments;
    for (size_t memory = 0; memory < kMemories; ++memory) {
        peaks_[memory] += std::max<int64_t>(peaks[memory].bytes, 0);
        for (const HeapRole role : {HeapRole::peak, HeapRole::live}) {
            const auto event = std::ranges::find_if(part.events, [&](const result::Event& other) {
                return other.heap == role && memory_index(other) == memory;
            });
            const auto id = static_cast<result::EventId>(event - part.events.begin());
            if (event == part.events.end() || series[id] == kNone || range.from >= range.to) continue;
            // At the end of the run, each process counts as it ended. Before that, only the living do.
            moments.push_back(role == HeapRole::peak
                                  ? HeapMoment{id, peaks[memory].microseconds, peaks[memory].samples_before}
                                  : HeapMoment{id, std::min(range.to - 1, end), UINT64_MAX,
                                               range.to < end ? range.to : range.from});
        }
    }
    lost_ += part.run.lost_samples;
    for (const Note& note : part.notes) {
        if (note.is_warning()) warnings_.insert(note.text);
    }
    if (moments.empty()) return;

    uint64_t seen = 0;
    result::for_each_sample_chunk(part, [&](std::span<const Sample> samples) {
        for (const Sample& sample : samples) {
            const result::Event& event = part.events[sample.event];
            for (HeapMoment& moment : moments) {
                const bool counts =
                    seen < moment.samples_before && sample.microseconds < range.to &&
                    event.group == part.events[moment.event].group &&
                    (event.heap != HeapRole::left || sample.microseconds < moment.ended_before);
                if (counts) moment.holdings.add(sample, takes_away(event.heap));
            }
            ++seen;
        }
    });
    for (const HeapMoment& moment : moments) {
        const Nanoseconds time =
            parts_.since_origin(part.run.start_realtime + moment.microseconds * kMicrosecond);
        // Rounding between the two clocks must not put it outside the range.
        const bool is_beyond_end = range.from > end;
        const uint64_t least = is_beyond_end ? 0 : query_.time.from;
        visit(moment.holdings.as_samples(moment.event,
                                         std::clamp(time / kMicrosecond, least, query_.time.to - 1)));
    }
}

void HeapRows::explain(Notes& notes) const {
    for (const std::string& text : warnings_) notes.push_back(warning(text));
    if (lost_ != 0) {
        notes.push_back(warning(fmt::format(
            "{} allocations and frees were lost, while the collector was stopped or too far behind. A block "
            "whose free was lost looks like a leak. Collect again, with a larger --sample-bytes if it "
            "recurs.",
            lost_)));
    }
    const auto [heap, mapped] = peaks_;
    if (!query_.event.empty() || query_.every_event || mapped < kMappedBytesThatMatter || mapped < heap / 10)
        return;
    notes.push_back(
        {fmt::format("This is the heap alone. Up to {} more came straight from mmap or brk: to see "
                     "that, use --event mapped.",
                     text::format_bytes(mapped)),
         warning_if(mapped > heap)});
}

}  // namespace sepia::analyzer
