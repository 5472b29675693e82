#include "features/terminal/model/outline.h"

#include <algorithm>

namespace sepia::terminal {
namespace {

constexpr uint64_t kHeavyPart = 10;
constexpr uint64_t kNoneIsHeavy = UINT64_MAX;
constexpr size_t kMostFinds = 200;

// A stack on its way from its leaf to its root.
struct Climber {
    NodeId node = 0;
    uint64_t weight = 0;
};

// A row that is yet to be listed.
struct Twig {
    OutlineRow row;
    uint64_t heavy = kNoneIsHeavy;  // From this weight on it opens by itself.
    NodeId node = kNone;            // From the top.
    std::vector<Climber> climbers;  // From the bottom; none at the first level.
};

std::vector<Twig> callees_of(const Figures& figures, NodeId parent) {
    std::vector<Twig> twigs;
    for (const NodeId node : figures.children(parent)) {
        if (figures.total(node) == 0) break;
        const auto children = figures.children(node);
        twigs.push_back({.row = {.frame = figures.node(node).frame,
                                 .weight = figures.total(node),
                                 .other_weight = figures.series().self[node].weight,
                                 .has_more = !children.empty() && figures.total(children.front()) != 0},
                         .node = node});
    }
    return twigs;
}

bool has_caller(const Figures& figures, NodeId node) {
    return figures.node(node).parent != 0;
}

std::vector<Twig> hot_functions(const Figures& figures) {
    std::vector<Twig> twigs;
    for (const FrameTotal& function : figures.functions(Order::self)) {
        if (function.self.weight == 0) break;
        const bool has_more = std::ranges::any_of(figures.leaves(function.frame),
                                                  [&](NodeId node) { return has_caller(figures, node); });
        twigs.push_back({{.frame = function.frame,
                          .weight = function.self.weight,
                          .other_weight = figures.series().selected.weight,
                          .has_more = has_more}});
    }
    return twigs;
}

// `places` is by frame, and all kNone before and after.
std::vector<Twig> callers_of(const Figures& figures, Twig& callee, std::vector<uint32_t>& places) {
    if (callee.row.depth == 0) {
        for (const NodeId node : figures.leaves(callee.row.frame))
            callee.climbers.push_back({node, figures.series().self[node].weight});
    }
    std::vector<Twig> twigs;

    for (const auto& [node, weight] : callee.climbers) {
        if (!has_caller(figures, node)) continue;
        const NodeId caller = figures.node(node).parent;
        const FrameId frame = figures.node(caller).frame;
        if (places[frame] == kNone) {
            places[frame] = twigs.size();
            twigs.push_back({{.frame = frame, .other_weight = callee.row.weight}});
        }
        Twig& twig = twigs[places[frame]];
        twig.row.weight += weight;
        twig.row.has_more |= has_caller(figures, caller);
        twig.climbers.push_back({caller, weight});
    }
    for (const Twig& twig : twigs) places[twig.row.frame] = kNone;
    std::ranges::sort(twigs, std::greater{}, [&](const Twig& twig) {
        return std::pair(twig.row.weight, figures.mark(twig.row.frame));
    });
    return twigs;
}

}  // namespace

PathMark path_below(PathMark parent, FunctionMark function) {
    const uint64_t mixed = (parent + 1) * 0x9E3779B97F4A7C15;
    return (mixed ^ mixed >> 29) + function;
}

Outline outline_of(SharedFigures figures, Direction direction, const Openings& openings) {
    Outline outline{std::move(figures)};
    const Figures& all = *outline.figures;
    if (all.series().selected.weight == 0) return outline;

    std::vector<Twig> pending;
    std::vector<uint32_t> places(all.profile().frames.size(), kNone);
    const auto add = [&](std::vector<Twig> twigs, PathMark parent, uint32_t depth, uint64_t heavy) {
        for (auto twig = twigs.rbegin(); twig != twigs.rend(); ++twig) {
            twig->row.path = path_below(parent, all.mark(twig->row.frame));
            twig->row.depth = depth;
            twig->heavy = heavy;
            pending.push_back(std::move(*twig));
        }
    };
    const bool is_top_down = direction == Direction::top_down;
    add(is_top_down ? callees_of(all, 0) : hot_functions(all), kRootPath, 0,
        is_top_down ? all.total(0) / kHeavyPart : kNoneIsHeavy);
    while (!pending.empty()) {
        Twig twig = std::move(pending.back());
        pending.pop_back();
        OutlineRow& row = twig.row;
        const auto chosen = openings.find(row.path);
        row.is_open = row.has_more && (chosen == openings.end() ? row.weight >= twig.heavy
                                                                : chosen->second != Opening::closed);
        if (chosen != openings.end() && chosen->second == Opening::heavy_paths)
            twig.heavy = row.weight / kHeavyPart;
        outline.rows.push_back(row);
        outline.depth = std::max(outline.depth, row.depth);
        if (row.is_open)
            add(is_top_down ? callees_of(all, twig.node) : callers_of(all, twig, places), row.path,
                row.depth + 1, twig.heavy);
    }
    return outline;
}

Finds find_calls(const Figures& figures, const Search& search) {
    const Profile& profile = figures.profile();
    std::vector<bool> is_match(profile.frames.size());
    for (FrameId frame = 0; frame < is_match.size(); ++frame)
        is_match[frame] = figures.matches(frame, search);

    Finds finds;
    std::vector<NodeId> nodes;
    std::vector<bool> is_within(profile.nodes.size());
    for (NodeId id = 1; id < profile.nodes.size(); ++id) {
        const auto [parent, frame] = profile.nodes[id];
        is_within[id] = is_within[parent] || is_match[frame];
        if (is_within[parent] || !is_match[frame] || figures.total(id) == 0) continue;
        nodes.push_back(id);
        finds.weight += figures.total(id);
    }
    finds.count = nodes.size();
    const auto kept = nodes.begin() + std::min(nodes.size(), kMostFinds);
    std::ranges::partial_sort(nodes, kept, std::greater{},
                              [&figures](NodeId id) { return std::pair(figures.total(id), id); });
    for (auto found = nodes.begin(); found != kept; ++found) {
        std::vector<FunctionMark>& path = finds.paths.emplace_back();
        for (NodeId id = *found; id != 0; id = profile.nodes[id].parent)
            path.push_back(figures.mark(profile.nodes[id].frame));
        std::ranges::reverse(path);
    }
    return finds;
}

}  // namespace sepia::terminal
