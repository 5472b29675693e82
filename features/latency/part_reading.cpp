#include "features/latency/part_reading.h"

#include "analyzer/query/idle.h"
#include "common/result/waits.h"

namespace sepia::analyzer::latency {

ThreadName name_of_thread(const result::Part& part, result::ThreadId id) {
    const result::Thread& thread = part.threads[id];
    return {part.run.rank, part.processes[thread.process].pid, thread.tid, thread.name};
}

std::string label_value(const result::Part& part, result::LabelId labels, std::string_view key) {
    for (; labels != result::kNoLabel; labels = part.labels[labels].outer) {
        if (part.labels[labels].key == key) return part.labels[labels].value;
    }
    return "";
}

std::optional<Window> place_in_time(const Parts& parts, const result::Part& part, const TimeRange& range,
                                    uint64_t start_microseconds, uint64_t microseconds) {
    const Nanoseconds start = part.run.start_realtime + start_microseconds * kMicrosecond;
    const Nanoseconds end = start + std::max<uint64_t>(microseconds, 1) * kMicrosecond;
    if (end <= start || end <= parts.range().since || start >= parts.range().until) return std::nullopt;
    const Window window{parts.since_origin(start) / kMicrosecond, parts.since_origin(end) / kMicrosecond};
    return window.to > range.from && window.from < range.to ? std::optional(window) : std::nullopt;
}

ThreadSelection::ThreadSelection(const result::Part& part, const Query& query, std::string_view key)
    : part_(part) {
    for (const Filter& filter : query.filters) {
        const bool is_label = filter.key == Key::label;
        if (is_label && names_label(filter.label, result::waits::kIdleKey) &&
            filter.negated == (filter.pattern == kIdle))
            continue;  // Only waits are idle.
        const bool needs_sample = is_code_key(filter.key) || filter.key == Key::stack ||
                                  filter.key == Key::cpu || (is_label && !names_label(filter.label, key));
        has_every_filter_ &= !needs_sample;
        if (!needs_sample) query_.filters.push_back(filter);
    }
    if (!query_.filters.empty()) selection_.emplace(part, query_);
}

bool ThreadSelection::accepts(result::ThreadId thread, result::LabelId labels) {
    if (!selection_) return true;
    if (part_.locations.empty()) return false;  // A filter keeps only what has samples.
    if (thread != result::kEveryThread) return selection_->accepts({.thread = thread, .labels = labels});
    for (thread = 0; thread < part_.threads.size(); ++thread) {
        if (selection_->accepts({.thread = thread, .labels = labels})) return true;
    }
    return false;
}

}  // namespace sepia::analyzer::latency
