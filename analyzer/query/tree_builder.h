// Interns the nodes of a call tree, for every reader that makes one.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/query/profile.h"
#include "common/containers/flat_map.h"
#include "common/containers/huge_pages.h"

namespace sepia::analyzer {

// By pair_key. It may hold millions.
using IdsByPair = FlatMap<uint32_t, HugePages>;

// Grows a tree in `nodes`, where a node has one child for each frame.
class TreeBuilder {
public:
    explicit TreeBuilder(std::vector<Node>& nodes) : nodes_(nodes) {}

    NodeId child(NodeId parent, FrameId frame) {
        return children_.find_or_make(pair_key(parent, frame), [&] {
            nodes_.push_back({parent, frame});
            return static_cast<NodeId>(nodes_.size() - 1);
        });
    }

    void prefetch(NodeId parent, FrameId frame) const { children_.prefetch(pair_key(parent, frame)); }

private:
    std::vector<Node>& nodes_;
    IdsByPair children_;
};

}  // namespace sepia::analyzer
