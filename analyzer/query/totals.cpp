#include "analyzer/query/totals.h"

#include <numeric>
#include <utility>

#include "common/containers/huge_pages.h"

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
    const std::vector<Node>& nodes = profile.nodes;
    struct Visit {
        FrameId frame = 0;
        uint32_t end = 0;  // Of its subtree.
        Amount before;     // First its own amount, then the sum over all earlier places.
    };
    LargeVector<Visit> preorder(nodes.size() + 1);
    place_in_preorder(nodes.size(), parents_in(nodes), [&](NodeId id, Subtree subtree) {
        preorder[subtree.begin] = {nodes[id].frame, subtree.end, series.self[id]};
    });
    Amount sum;
    for (Visit& visit : preorder) sum += std::exchange(visit.before, sum);
    const auto between = [&preorder](uint32_t from, uint32_t to) {
        return Amount{preorder[to].before.weight - preorder[from].before.weight,
                      preorder[to].before.samples - preorder[from].before.samples};
    };

    std::vector<FrameTotal> rows;
    std::vector<uint32_t> row_of(profile.frames.size(), kNone);
    OutermostCalls outermost(profile.frames.size());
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
        if (outermost.counts(frame, {place, end})) row.total += between(place, end);
    }
    return rows;
}

}  // namespace sepia::analyzer
