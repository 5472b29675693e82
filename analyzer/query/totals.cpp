#include "analyzer/query/totals.h"

#include <numeric>
#include <utility>

#include "analyzer/query/huge_pages.h"

namespace sepia::analyzer {

std::vector<Amount> subtree_totals(const std::vector<Node>& nodes, std::vector<Amount> self) {
    for (size_t id = nodes.size(); id-- > 0;) {
        if (nodes[id].parent != kNone) self[nodes[id].parent] += self[id];
    }
    return self;
}

Children::Children(const std::vector<Node>& nodes) : starts_(nodes.size() + 2), children_(nodes.size()) {
    const auto index_of = [](const Node& node) { return node.parent == kNone ? 0 : size_t{node.parent} + 1; };
    for (const Node& node : nodes) ++starts_[index_of(node)];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t id = nodes.size(); id-- > 0;) children_[--starts_[index_of(nodes[id])]] = id;
}

std::vector<FrameTotal> frame_totals(const Profile& profile, const Series& series) {
    // Walking the tree in preorder visits memory at random. Working out each node's place in that order
    // takes two sweeps instead, whose cache misses overlap.
    const std::vector<Node>& nodes = profile.nodes;
    LargeVector<uint32_t> next(nodes.size(), 1);  // First a subtree's size, then where its next child goes.
    for (size_t id = nodes.size(); id-- > 0;) {
        if (nodes[id].parent != kNone) next[nodes[id].parent] += next[id];
    }
    struct Visit {
        FrameId frame = 0;
        uint32_t end = 0;  // Of its subtree.
        Amount before;     // First its own amount, then the sum over all earlier places.
    };
    LargeVector<Visit> preorder(nodes.size() + 1);
    uint32_t next_root = 0;
    for (size_t id = 0; id < nodes.size(); ++id) {
        uint32_t& free_place = nodes[id].parent == kNone ? next_root : next[nodes[id].parent];
        const uint32_t place = free_place;
        free_place += next[id];
        preorder[place] = {nodes[id].frame, free_place, series.self[id]};
        next[id] = place + 1;
    }
    Amount sum;
    for (Visit& visit : preorder) sum += std::exchange(visit.before, sum);
    const auto between = [&preorder](uint32_t from, uint32_t to) {
        return Amount{preorder[to].before.weight - preorder[from].before.weight,
                      preorder[to].before.samples - preorder[from].before.samples};
    };

    std::vector<FrameTotal> rows;
    std::vector<uint32_t> row_of(profile.frames.size(), kNone);
    std::vector<uint32_t> counted_until(profile.frames.size());
    const FrameKind wanted = profile.query.has_code_key() ? FrameKind::code : FrameKind::group;
    FrameId group = 0;
    for (uint32_t place = 0; place < nodes.size(); ++place) {
        const auto [frame, end, before] = preorder[place];
        if (profile.frames[frame].kind == FrameKind::group) group = frame;
        if (profile.frames[frame].kind != wanted) continue;
        if (row_of[frame] == kNone || rows[row_of[frame]].group != group) {
            row_of[frame] = rows.size();
            rows.push_back({group, frame});
        }
        FrameTotal& row = rows[row_of[frame]];
        row.self += between(place, place + 1);
        if (place < counted_until[frame]) continue;
        row.total += between(place, end);
        counted_until[frame] = end;
    }
    return rows;
}

}  // namespace sepia::analyzer
