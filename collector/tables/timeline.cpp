#include "collector/tables/timeline.h"

namespace sepia::collector {

void Timeline::apply(const TaskRecord& record) {
    if (const auto* mark = std::get_if<MarkRecord>(&record.change)) {
        add_span(result::SpanKind::mark, label("mark", mark->name), record.time, record.time);
    } else if (const auto* pause = std::get_if<PauseRecord>(&record.change);
               pause && pause->paused != is_paused()) {
        if (is_paused()) add_span(result::SpanKind::pause, result::kNoLabel, *paused_since_, record.time);
        paused_since_ = pause->paused ? std::optional(record.time) : std::nullopt;
    }
}

result::LabelId Timeline::label(const std::string& key, const std::string& value, result::LabelId outer) {
    const auto [entry, is_new] = labels_.try_emplace({key, value, outer});
    if (is_new) entry->second = add_label({key, value, outer});
    return entry->second;
}

result::LabelId Timeline::add_label(result::Label label) {
    output_.labels.push_back(std::move(label));
    return ++last_label_;
}

void Timeline::end_part(Nanoseconds time) {
    if (is_paused()) add_span(result::SpanKind::pause, result::kNoLabel, *paused_since_, time);
    start_ = time;
    labels_.clear();
    last_label_ = result::kNoLabel;
}

void Timeline::add_span(result::SpanKind kind, result::LabelId label, Nanoseconds from, Nanoseconds to,
                        result::ThreadId thread) {
    const uint64_t start = microseconds(from);
    output_.spans.push_back({kind, label, thread, start, std::max(microseconds(to), start) - start});
}

}  // namespace sepia::collector
