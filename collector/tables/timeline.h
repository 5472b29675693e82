// The clock of a part, and what is placed on it: pauses, marks, other spans, and their labels.
#pragma once

#include <map>
#include <tuple>

#include "collector/tables/increment.h"

namespace sepia::collector {

class Timeline {
public:
    Timeline(Increment& output, Nanoseconds start) : output_(output), start_(start) {}

    void apply(const TaskRecord& record);
    bool is_paused() const { return paused_since_.has_value(); }
    bool is_paused_since(Nanoseconds time) const { return paused_since_ && *paused_since_ <= time; }

    Nanoseconds part_start() const { return start_; }

    // From the part's start.
    uint64_t microseconds(Nanoseconds time) const { return (std::max(time, start_) - start_) / kMicrosecond; }

    result::LabelId label(const std::string& key, const std::string& value,
                          result::LabelId outer = result::kNoLabel);

    // One that no other sample shares, and that may therefore be changed later.
    result::LabelId add_label(result::Label label);
    void change_label(result::LabelId id, result::Label label) { output_.rows.put(id, std::move(label)); }

    size_t label_count() const { return labels_.size(); }
    bool has_label(const std::string& key, const std::string& value, result::LabelId outer) const {
        return labels_.contains({key, value, outer});
    }

    void add_span(result::SpanKind kind, result::LabelId label, Nanoseconds from, Nanoseconds to,
                  result::ThreadId thread = result::kEveryThread);

    // What is still open ends here, and goes on in the next part.
    void end_part(Nanoseconds time);

private:
    Increment& output_;
    Nanoseconds start_;
    std::optional<Nanoseconds> paused_since_;
    result::LabelId last_label_ = result::kNoLabel;
    std::map<std::tuple<std::string, std::string, result::LabelId>, result::LabelId> labels_;
};

}  // namespace sepia::collector
