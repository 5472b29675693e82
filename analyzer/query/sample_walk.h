// Runs a query, and also visits each sample that it selects: for timelines, and for exports of single
// samples.
#pragma once

#include <functional>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

struct WalkedSample {
    // Timed from the origin of all parts. Its thread, labels, event and leaf are ids of the current part.
    const result::Sample& row;
    uint32_t series = 0;  // Indexes the profile's series,
    uint64_t weight = 0;  // in whose unit this is,
    NodeId node = 0;      // and to whose `self` of this node it is added.
    FrameId frame = 0;    // That node's, where the query has a key of code.
};

using SampleVisitor = std::function<void(const WalkedSample&)>;

// Each may be empty. A part lives from its `begin_part` to its `end_part`, and its samples come between the
// two, in order of time but for rare stragglers. Its spans are timed from Parts::since_origin of its start.
struct SampleWalk {
    std::function<void(const result::Part&)> begin_part;
    SampleVisitor sample;
    std::function<void(const result::Part&)> end_part;
    // Samples that are made from other tables, and timed from the origin. They come before the part's own.
    std::function<std::vector<result::Sample>(const result::Part&)> more_samples;
};

// Returns what run_query would.
Profile walk_samples(const Parts& parts, const Query& query, const SampleWalk& walk);

}  // namespace sepia::analyzer
