// Keeps track of pauses and marks, and lists them in an Increment as spans.
#pragma once

#include <map>
#include <tuple>

#include "collector/pipeline/increment.h"

namespace sepia::collector {

class Timeline {
public:
    Timeline(Increment& output, Nanoseconds start) : output_(output), start_(start) {}

    void apply(const TaskRecord& record);
    bool is_paused() const { return paused_since_.has_value(); }

    // From the part's start.
    uint64_t microseconds(Nanoseconds time) const { return (std::max(time, start_) - start_) / kMicrosecond; }

    result::LabelId label(const std::string& key, const std::string& value,
                          result::LabelId outer = result::kNoLabel);

    // What is still open ends here, and goes on in the next part.
    void end_part(Nanoseconds time);

private:
    void add_span(result::SpanKind kind, result::LabelId label, Nanoseconds from, Nanoseconds to);

    Increment& output_;
    Nanoseconds start_;
    std::optional<Nanoseconds> paused_since_;
    std::map<std::tuple<std::string, std::string, result::LabelId>, result::LabelId> labels_;
};

}  // namespace sepia::collector
