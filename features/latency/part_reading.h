// What each of the report's tables needs to know of a part: its clock, its labels and its threads' names.
#pragma once

#include <optional>

#include "analyzer/query/parts.h"
#include "analyzer/query/selection.h"
#include "features/latency/windows.h"

namespace sepia::analyzer::latency {

struct ThreadName {
    std::optional<uint32_t> rank;
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string name;
};

ThreadName name_of_thread(const result::Part& part, result::ThreadId id);

// The innermost value under that key, or empty.
std::string label_value(const result::Part& part, result::LabelId labels, std::string_view key);

// A stretch of the part's own time, from the origin. Nothing where all of it is outside the range that was
// asked for; otherwise it is whole, unless it began before the origin.
std::optional<Window> place_in_time(const Parts& parts, const result::Part& part, const TimeRange& range,
                                    uint64_t start_microseconds, uint64_t microseconds);

// The filters that need no stack: on threads, processes, ranks, tasks, and on the label `key` unless that is
// empty.
class ThreadSelection {
public:
    ThreadSelection(const result::Part& part, const Query& query, std::string_view key = {});

    bool has_every_filter() const { return has_every_filter_; }

    // Of kEveryThread, whether it holds for any.
    bool accepts(result::ThreadId thread, result::LabelId labels);

private:
    const result::Part& part_;
    Query query_;
    bool has_every_filter_ = true;
    std::optional<Selection> selection_;
};

}  // namespace sepia::analyzer::latency
