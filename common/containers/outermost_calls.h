// Recursion counts once in a total: a function gets the weight below its outermost calls alone. This finds
// those in any tree whose nodes are numbered so that a parent comes before its children.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/containers/huge_pages.h"

namespace sepia {

inline constexpr uint32_t kNoParent = UINT32_MAX;

// The places of a node and of all below it, in preorder.
struct Subtree {
    uint32_t begin = 0;
    uint32_t end = 0;
};

// Calls `put(node, subtree)` by ascending node. Following the tree would visit memory at random. This takes
// two sweeps instead, whose cache misses overlap.
template <class ParentOf, class Put>
void place_in_preorder(size_t nodes, ParentOf parent_of, Put put) {
    LargeVector<uint32_t> next(nodes, 1);  // First a subtree's size, then where its next child goes.
    for (size_t node = nodes; node-- > 0;) {
        if (const uint32_t parent = parent_of(node); parent != kNoParent) next[parent] += next[node];
    }
    uint32_t next_root = 0;
    for (uint32_t node = 0; node < nodes; ++node) {
        const uint32_t parent = parent_of(node);
        uint32_t& free_place = parent == kNoParent ? next_root : next[parent];
        const uint32_t place = free_place;
        free_place += next[node];
        put(node, Subtree{place, free_place});
        next[node] = place + 1;
    }
}

// Calls `visit(node, subtree)` in preorder.
template <class ParentOf, class Visit>
void walk_in_preorder(size_t nodes, ParentOf parent_of, Visit visit) {
    struct Placed {
        uint32_t node = 0;
        uint32_t end = 0;
    };
    LargeVector<Placed> order(nodes);
    place_in_preorder(nodes, parent_of, [&order](uint32_t node, Subtree subtree) {
        order[subtree.begin] = {node, subtree.end};
    });
    for (uint32_t place = 0; place < nodes; ++place)
        visit(order[place].node, Subtree{place, order[place].end});
}

// A callee is whatever gets a total: a function, a line, a loop. A node may be a call of several.
class OutermostCalls {
public:
    explicit OutermostCalls(size_t callees) : counted_until_(callees) {}

    // Whether the callee is neither further up the stack, nor has been met at this node. Ask in preorder.
    bool counts(size_t callee, Subtree call) {
        if (call.begin < counted_until_[callee]) return false;
        counted_until_[callee] = call.end;
        return true;
    }

private:
    std::vector<uint32_t> counted_until_;
};

}  // namespace sepia
