#include "analyzer/query/branches.h"

#include <algorithm>
#include <tuple>

#include "analyzer/query/totals.h"

namespace sepia::analyzer {
namespace {

// A branch yet to be visited, with a node or a range of cursors.
struct Step {
    Branch branch;
    uint32_t begin = 0;
    uint32_t end = 0;
};

// One stack on its way from its leaf to its root.
struct Cursor {
    FrameId frame = 0;  // What it is sorted by; kNone at the end of the stack.
    NodeId node = 0;
    Amount amount;
    Amount own;  // The part of it that was sampled in the function where the walk began.
};

// `expand` adds a step's children to `steps`, which holds the groups at first. Depths count the group.
template <class Expand>
void walk(const Profile& profile, std::vector<Step>& steps, const BranchVisitor& visit, Expand expand) {
    const auto put_heaviest_last = [&](size_t from) {
        std::sort(steps.begin() + from, steps.end(), [&profile](const Step& one, const Step& other) {
            const auto [first, second] = std::pair(one.branch.total.weight, other.branch.total.weight);
            return first != second ? first < second
                                   : named_before(profile, other.branch.frame, one.branch.frame);
        });
    };
    const uint32_t hidden = profile.query.has_sample_key() ? 0 : 1;
    put_heaviest_last(0);
    while (!steps.empty()) {
        const Step step = steps.back();
        steps.pop_back();
        Branch shown = step.branch;
        shown.depth -= hidden;
        const Next next = step.branch.depth < hidden ? Next::descend : visit(shown);
        if (next == Next::stop) return;
        if (next == Next::skip) continue;
        const size_t first_child = steps.size();
        expand(step);
        put_heaviest_last(first_child);
    }
}

void walk_to_roots(const Profile& profile, std::vector<Cursor> cursors, const BranchVisitor& visit) {
    const std::vector<Node>& nodes = profile.nodes;
    std::vector<Step> steps;
    const auto split = [&](uint32_t begin, uint32_t end, FrameId group, uint32_t depth) {
        const auto by_frame = [](const Cursor& one, const Cursor& other) { return one.frame < other.frame; };
        if (!std::is_sorted(cursors.begin() + begin, cursors.begin() + end, by_frame)) {
            std::sort(cursors.begin() + begin, cursors.begin() + end, by_frame);
        }
        while (begin < end && cursors[begin].frame != kNone) {
            const FrameId frame = cursors[begin].frame;
            Step step{{depth == 0 ? frame : group, frame, depth}, begin};
            for (; begin < end && cursors[begin].frame == frame; ++begin) {
                step.branch.total += cursors[begin].amount;
                step.branch.self += cursors[begin].own;
            }
            step.end = begin;
            steps.push_back(step);
        }
    };
    split(0, cursors.size(), kNone, 0);
    walk(profile, steps, visit, [&](const Step& step) {
        for (Cursor& cursor : std::span(cursors).subspan(step.begin, step.end - step.begin)) {
            if (step.branch.depth > 0) cursor.node = nodes[cursor.node].parent;
            cursor.frame = nodes[cursor.node].parent == kNone ? kNone : nodes[cursor.node].frame;
        }
        split(step.begin, step.end, step.branch.group, step.branch.depth + 1);
    });
}

}  // namespace

void walk_top_down(const Profile& profile, const Series& series, const BranchVisitor& visit) {
    const std::vector<Amount> totals = subtree_totals(profile.nodes, series.self);
    Children children(profile.nodes);
    std::vector<Step> steps;
    const auto add_children = [&](NodeId parent, FrameId group, uint32_t depth) {
        for (const NodeId node : children.of(parent)) {
            if (totals[node].samples == 0) continue;
            const FrameId frame = profile.nodes[node].frame;
            steps.push_back(
                {{depth == 0 ? frame : group, frame, depth, series.self[node], totals[node]}, node});
        }
    };
    add_children(kNone, kNone, 0);
    walk(profile, steps, visit,
         [&](const Step& step) { add_children(step.begin, step.branch.group, step.branch.depth + 1); });
}

void walk_bottom_up(const Profile& profile, const Series& series, const BranchVisitor& visit) {
    const std::vector<Node>& nodes = profile.nodes;
    std::vector<Cursor> cursors;
    {
        std::vector<FrameId> groups(nodes.size());
        for (NodeId node = 0; node < nodes.size(); ++node) {
            groups[node] = nodes[node].parent == kNone ? nodes[node].frame : groups[nodes[node].parent];
            const Amount self = series.self[node];
            if (self.samples != 0) cursors.push_back({groups[node], node, self, self});
        }
    }
    walk_to_roots(profile, std::move(cursors), visit);
}

void walk_bottom_up_by_total(const Profile& profile, const Series& series, const BranchVisitor& visit) {
    const std::vector<Node>& nodes = profile.nodes;
    const std::vector<Amount> totals = subtree_totals(nodes, series.self);
    std::vector<Cursor> cursors;
    std::vector<uint32_t> last_cursor(profile.frames.size());
    OutermostCalls outermost(profile.frames.size());
    FrameId group = 0;
    walk_in_preorder(nodes.size(), parents_in(nodes), [&](NodeId node, Subtree call) {
        const FrameId frame = nodes[node].frame;
        if (nodes[node].parent == kNone) group = frame;
        if (profile.frames[frame].kind != FrameKind::code || totals[node].samples == 0) return;
        if (outermost.counts(frame, call)) {
            last_cursor[frame] = cursors.size();
            cursors.push_back({group, node, totals[node]});
        }
        cursors[last_cursor[frame]].own += series.self[node];
    });
    walk_to_roots(profile, std::move(cursors), visit);
}

bool named_before(const Profile& profile, FrameId one, FrameId other) {
    const Frame& first = profile.frames[one];
    const Frame& second = profile.frames[other];
    if (first.function != kNone && second.function != kNone) {
        return std::tie(profile.functions[first.function].label, first.line, one) <
               std::tie(profile.functions[second.function].label, second.line, other);
    }
    if ((first.function == kNone) != (second.function == kNone)) return first.function != kNone;
    return std::pair(frame_label(profile, one), one) < std::pair(frame_label(profile, other), other);
}

}  // namespace sepia::analyzer
