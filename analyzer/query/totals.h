// Sums over a profile's call tree.
#pragma once

#include <span>
#include <vector>

#include "analyzer/query/profile.h"
#include "common/containers/outermost_calls.h"

namespace sepia::analyzer {

// By node: its own amount and that of all below it.
std::vector<Amount> subtree_totals(const std::vector<Node>& nodes, std::vector<Amount> self);

// For the walks of outermost_calls.h.
inline auto parents_in(const std::vector<Node>& nodes) {
    static_assert(kNone == kNoParent);
    return [&nodes](size_t node) { return nodes[node].parent; };
}

// The children of each node of a tree.
class Children {
public:
    explicit Children(const std::vector<Node>& nodes);

    // The roots for kNone.
    std::span<NodeId> of(NodeId parent) {
        const size_t index = parent == kNone ? 0 : size_t{parent} + 1;
        return std::span(children_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
    }

private:
    std::vector<uint32_t> starts_;
    std::vector<NodeId> children_;
};

struct FrameTotal {
    FrameId group = 0;
    FrameId frame = 0;  // The group again, where the query has no key of code.
    Amount self;
    Amount total;  // Of the stacks that hold the frame, however many times.
};

// One for each frame of code in each group. Every series of a profile gives the same rows in the same order.
std::vector<FrameTotal> frame_totals(const Profile& profile, const Series& series);

}  // namespace sepia::analyzer
