// The answer to a query: a weighted call tree, which every report and export is made from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/parts.h"
#include "analyzer/query/query.h"
#include "common/text/note.h"

namespace sepia::analyzer {

using FrameId = uint32_t;
using NodeId = uint32_t;

inline constexpr uint32_t kNone = UINT32_MAX;

struct Amount {
    uint64_t weight = 0;
    uint64_t samples = 0;

    Amount& operator+=(const Amount& other) {
        weight += other.weight;
        samples += other.samples;
        return *this;
    }
};

// A label is the shortest form of a name that tells it from the others in the profile.
struct ProfileModule {
    result::Module row;
    std::string label;
};

struct ProfileFunction {
    result::Function row;  // Its module and file index the profile's tables; kNone for no file.
    std::string label;
};

// The samples that agree in the query's keys of a sample. Other fields are left empty.
struct Group {
    std::string host;
    uint32_t pid = 0;
    std::string process;
    uint32_t tid = 0;
    std::string thread;
    uint32_t cpu = 0;
    std::string cgroup;
    std::optional<uint32_t> rank;
    std::string task;
    std::vector<std::string> labels;  // As in Query::labels.
};

enum class FrameKind : uint8_t { code, group, truncated, kernel_only };

// Ids index the profile's tables; kNone where unknown, or not among the query's keys.
struct Frame {
    FrameKind kind = FrameKind::code;
    uint32_t group = kNone;
    uint32_t function = kNone;
    uint32_t module = kNone;
    uint32_t file = kNone;
    uint32_t line = 0;

    bool operator==(const Frame&) const = default;
};

// The roots are the groups: just one, where the query has no key of a sample. Below each come the
// outermost frames, or [truncated] or [kernel]. A parent has a lower id than its children.
struct Node {
    NodeId parent = kNone;
    FrameId frame = 0;
};

enum class Unit : uint8_t { nanoseconds, events, samples, bytes };

enum class TimeKind : uint8_t { cpu, runnable, wait, wall };

// The weights of one event.
struct Series {
    result::Event event;  // The first, where several were added up.
    std::string label;    // What --event takes to pick it.
    Unit unit = Unit::nanoseconds;
    std::vector<Amount> self;       // By node.
    Amount selected;                // The sum of `self`.
    Amount unfiltered;              // Before the filters and the time range.
    TimeKind time = TimeKind::cpu;  // What its nanoseconds are of.
};

struct Profile {
    Query query;
    std::vector<ProfileModule> modules;
    std::vector<ProfileFunction> functions;
    std::vector<std::string> files;
    std::vector<Group> groups;
    std::vector<Frame> frames;
    std::vector<Node> nodes;
    std::vector<Series> series;  // Exactly one, unless the query asks for every event.
    bool merged_recursion = false;
    // What the reader must know: an unfinished part, a filter that matched nothing.
    Notes warnings;
};

// Throws Error for an unknown event.
Profile run_query(const Parts& parts, const Query& query);

// A frame's name, by the finest of the query's keys.
std::string frame_label(const Profile& profile, FrameId frame);

}  // namespace sepia::analyzer
