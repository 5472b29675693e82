// Sorts a query's samples and spans by thread, and gives each sample a stretch of time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// In microseconds from the origin.
struct Stretch {
    uint64_t start = 0;
    uint64_t end = 0;
};

struct TimedStack : Stretch {
    NodeId node = 0;
    bool is_wait = false;
};

struct NamedSpan : Stretch {
    result::SpanKind kind = result::SpanKind::pause;
    std::string label;
};

// Each list is in order of time, with an outer span before those within it.
struct ThreadTimeline {
    std::string name;
    std::vector<TimedStack> stacks;  // They never overlap.
    std::vector<NamedSpan> tasks;
    std::vector<NamedSpan> states;
};

struct ProcessTimeline {
    std::string name;
    std::map<uint32_t, ThreadTimeline> threads;  // By tid.
};

// Pid, host and rank: ranks in containers may share the first two.
using ProcessKey = std::tuple<uint32_t, std::string, std::optional<uint32_t>>;

std::string process_label(const std::string& name, std::optional<uint32_t> rank);

struct Timelines {
    Profile profile;
    std::map<ProcessKey, ProcessTimeline> processes;
    std::vector<NamedSpan> spans;  // Of no one thread.
};

Timelines read_timelines(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer
