// Finds the stalls of an event loop that always had more work. Its call for events then never blocks, so a
// backend that sees only context switches has one long stretch for thousands of turns.
#pragma once

#include <optional>
#include <span>

#include "analyzer/query/profile.h"

namespace sepia::analyzer::latency {

struct TimedNode {
    uint64_t microseconds = 0;
    Nanoseconds weight = 0;
    NodeId node = 0;
};

class BusyLoops {
public:
    // `profile` has all samples of the result.
    explicit BusyLoops(const Profile& profile);

    // The samples of a stretch are in order of time, and `waiting` is where their thread awaits events.
    // Nothing unless they show many turns of its loop. Otherwise, the runs of them that stay under one
    // function for longer than chance would have it.
    std::optional<std::vector<std::span<const TimedNode>>> stalls_in(std::span<const TimedNode> samples,
                                                                     NodeId waiting) const;

private:
    bool shows_turns(std::span<const TimedNode> samples, NodeId waiting) const;

    const Profile& profile_;
    std::vector<uint64_t> samples_under_;  // On a CPU, by node.
};

}  // namespace sepia::analyzer::latency
