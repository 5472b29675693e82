#include "analyzer/query/selected_spans.h"

#include <algorithm>

namespace sepia::analyzer {

std::vector<result::Span> selected_spans(const Parts& parts, const result::Part& part, const Query& query,
                                         const std::vector<bool>& has_samples) {
    const result::Run& run = part.run;
    const auto from_origin = [&](Nanoseconds time) { return parts.since_origin(time) / kMicrosecond; };
    // --until shortens the part.
    const uint64_t last = std::min(query.time.to - 1, from_origin(run.start_realtime + run.elapsed));
    std::vector<result::Span> spans;
    for (result::Span span : part.spans) {
        const bool is_filtered =
            span.thread != result::kEveryThread && !query.filters.empty() && !has_samples[span.thread];
        if (is_filtered || span_kind_name(span.kind) == nullptr) continue;
        const Nanoseconds start = run.start_realtime + span.start_microseconds * kMicrosecond;
        const Nanoseconds end = start + span.microseconds * kMicrosecond;
        if (parts.since_origin(end + 1) == 0) continue;
        const uint64_t from = std::max(from_origin(start), query.time.from);
        const uint64_t to = std::min(from_origin(end), last + 1);
        if (from > last || from > to || (from == to && span.microseconds != 0)) continue;
        span.start_microseconds = from;
        span.microseconds = to - from;
        spans.push_back(span);
    }
    return spans;
}

const char* span_kind_name(result::SpanKind kind) {
    constexpr const char* kNames[] = {"pause",  "mark",    "task",     "frame",
                                      "region", "running", "runnable", "blocked"};
    const auto index = static_cast<size_t>(kind);
    return index < std::size(kNames) ? kNames[index] : nullptr;
}

}  // namespace sepia::analyzer
