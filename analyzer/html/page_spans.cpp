#include "analyzer/html/page_spans.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analyzer/query/selected_spans.h"
#include "analyzer/render/numbers.h"
#include "common/result/waits.h"

namespace sepia::analyzer {
namespace {

// A mark has no length, and yet there are few that matter more.
uint64_t worth_of(const result::Span& span) {
    return span.kind == result::SpanKind::mark ? UINT64_MAX : span.microseconds;
}

}  // namespace

void PageSpans::add(const Parts& parts, const result::Part& part, const Query& query, Lanes& lanes) {
    const std::string rank = part.run.rank ? fmt::format("rank {}: ", *part.run.rank) : "";
    for (result::Span span : selected_spans(parts, part, query, lanes.added())) {
        const bool is_state = span.kind >= result::SpanKind::running;
        const bool is_shared = span.thread == result::kEveryThread || span.kind <= result::SpanKind::mark;
        if (is_state && is_shared) continue;
        const result::Label& label = part.labels[span.label];
        // A state has no name, and 1 says that it is the sum of a window.
        span.label = is_state ? static_cast<uint32_t>(label.key == result::waits::kWindowKey)
                              : labels_.id_of(is_shared ? rank + label.value : label.value);
        span.thread = is_shared ? result::kEveryThread : lanes.add(span.thread, 0);
        Kept& kept = is_state ? states_ : named_;
        kept.spans.push_back(span);
        if (kept.spans.size() / 2 > most_) drop_shortest(kept);
    }
}

void PageSpans::drop_shortest(Kept& kept) const {
    if (kept.spans.size() <= most_) return;
    const auto first_dropped = kept.spans.begin() + static_cast<ptrdiff_t>(most_);
    std::ranges::nth_element(kept.spans, first_dropped, std::greater(), worth_of);
    kept.longest_dropped = std::max(kept.longest_dropped, first_dropped->microseconds);
    kept.dropped += kept.spans.size() - most_;
    kept.spans.resize(most_);
}

void PageSpans::finish(const Lanes& lanes, const std::vector<uint32_t>& numbers) {
    std::erase_if(states_.spans,
                  [&](const result::Span& span) { return lanes.is_shared(numbers[span.thread]); });
    for (Kept* kept : {&states_, &named_}) {
        drop_shortest(*kept);
        for (result::Span& span : kept->spans)
            span.thread = span.thread == result::kEveryThread ? 0 : numbers[span.thread] + 1;
        // Of two that coincide, the outer one ended, and was stored, later.
        std::ranges::reverse(kept->spans);
        std::ranges::stable_sort(kept->spans, {}, [](const result::Span& span) {
            return std::tuple(span.thread, span.kind, span.start_microseconds,
                              UINT64_MAX - span.microseconds);
        });
    }
}

std::vector<std::string> PageSpans::limits() const {
    std::vector<std::string> sentences;
    for (const auto& [kept, what] :
         {std::pair(&states_, "states of threads"), std::pair(&named_, "tasks and other spans")}) {
        if (kept->dropped == 0) continue;
        sentences.push_back(
            fmt::format("Of {} {}, the timeline has the {} longest, and so all above {:g} ms.",
                        format_count(kept->dropped + most_), what, format_count(most_),
                        static_cast<double>(kept->longest_dropped) / 1e3));
    }
    return sentences;
}

// The spans of one lane and kind make a track. Lane 0 stands for no one thread, and the others are one
// higher.
void PageSpans::write(Payload& payload) const {
    std::vector<result::Span> spans = named_.spans;
    spans.insert(spans.end(), states_.spans.begin(), states_.spans.end());
    std::vector<std::pair<result::Span, uint64_t>> tracks;  // The last span, and how many there are.
    std::vector<uint64_t> gaps;
    for (const result::Span& span : spans) {
        if (tracks.empty() || tracks.back().first.thread != span.thread ||
            tracks.back().first.kind != span.kind)
            tracks.emplace_back();
        gaps.push_back(span.start_microseconds - std::exchange(tracks.back().first, span).start_microseconds);
        ++tracks.back().second;
    }
    std::vector<std::string> kinds;
    while (const char* name = span_kind_name(static_cast<result::SpanKind>(kinds.size())))
        kinds.emplace_back(name);
    payload.add_member("spanKinds", json_array(kinds, json_name));
    payload.add_member("labels", json_array(labels_.texts(), json_name));
    payload.add_column("spanTrackLane", tracks, [](const auto& track) { return track.first.thread; });
    payload.add_column("spanTrackKind", tracks,
                       [](const auto& track) { return static_cast<uint64_t>(track.first.kind); });
    payload.add_column("spanTrackLength", tracks, [](const auto& track) { return track.second; });
    payload.add_column("spanGap", gaps);
    payload.add_column("spanLength", spans, [](const result::Span& span) { return span.microseconds; });
    payload.add_column("spanLabel", spans, [](const result::Span& span) { return span.label; });
}

}  // namespace sepia::analyzer
