#include "features/counting/moving/layout.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "analyzer/code/loop_forest.h"

namespace sepia::counting {
namespace {

constexpr uint32_t kLongestUnrolledLoop = 48;  // In instructions,
constexpr uint32_t kUnrolledLength = 96;       // as is this.
constexpr uint32_t kMostCopies = 8;

// Vertex 0 is all that is outside the routine; then each node has one for its start and one for its end.
struct Edge {
    uint32_t node = 0;
    Way way = Way::body;
    uint32_t from = 0;
    uint32_t to = 0;
    double cost = 0;
};

std::vector<Edge> edges_of(const Layout& layout) {
    const auto start_of = [](uint32_t node) { return node == kNone ? 0 : 2 * node + 1; };
    std::vector<Edge> edges;
    for (uint32_t id = 0; id < layout.nodes.size(); ++id) {
        const Node& node = layout.nodes[id];
        const uint32_t start = start_of(id);
        for (const Edge& edge :
             {Edge{id, Way::body, start, start + 1}, Edge{id, Way::onward, start + 1, start_of(node.onward)},
              Edge{id, Way::branch, start + 1, start_of(node.branch)}, Edge{id, Way::entry, 0, start},
              Edge{id, Way::landing, 0, start}, Edge{id, Way::leaving, start + 1, 0}}) {
            if (layout.has_way(node, edge.way)) edges.push_back(edge);
        }
    }
    return edges;
}

class Planner {
public:
    Planner(Layout& layout, const SamplesByAddress& samples) : layout_(layout), blocks_(layout.blocks.all) {
        analyzer::Graph graph(blocks_.size() + 1);
        for (uint32_t id = 0; id < blocks_.size(); ++id) {
            const Block& block = blocks_[id];
            for (const uint32_t successor : {block.next, block.taken}) {
                if (successor != kNone) graph[id].push_back(successor);
            }
            if (block.is_label || layout.routine.starts_function(block.first)) graph.back().push_back(id);
            uint64_t& sum = samples_.emplace_back();
            for (auto sample = samples.lower_bound(layout.routine.instructions[block.first].address);
                 sample != samples.end() && sample->first < layout.routine.instructions[block.last].end();
                 ++sample)
                sum += sample->second;
        }
        forest_ = analyzer::find_loops(graph);
        for (uint32_t id = 0; id < forest_.loops.size(); ++id) copies_.push_back(copies_of(id));
    }

    void place_nodes() {
        std::vector<Node>& nodes = layout_.nodes;
        std::vector<std::vector<uint32_t>> nodes_of(blocks_.size());
        const auto add = [&](uint32_t block) {
            nodes.push_back({.block = block, .is_first_copy = nodes_of[block].empty()});
            nodes_of[block].push_back(nodes.size() - 1);
        };
        for (uint32_t block = 0; block < blocks_.size(); ++block) {
            add(block);
            const uint32_t loop = forest_.loop_of[block];
            if (loop == kNone || forest_.loops[loop].nodes.back() != block) continue;
            for (uint32_t copy = 1; copy < copies_[loop]; ++copy)
                std::ranges::for_each(forest_.loops[loop].nodes, add);
        }
        for (uint32_t from = 0; from < blocks_.size(); ++from) {
            for (uint32_t copy = 0; copy < nodes_of[from].size(); ++copy) {
                const auto node_of = [&](uint32_t to) {
                    const uint32_t loop = forest_.loop_of[from];
                    if (to == kNone) return kNone;
                    if (loop == kNone || forest_.loop_of[to] != loop) return nodes_of[to].front();
                    return nodes_of[to][(copy + (to == forest_.loops[loop].entries.front())) % copies_[loop]];
                };
                link(nodes_of[from][copy], node_of(blocks_[from].next), node_of(blocks_[from].taken));
            }
        }
    }

    // Kruskal's algorithm.
    void place_counters(uint32_t& next_counter) {
        std::vector<Edge> edges = edges_of(layout_);
        for (Edge& edge : edges) edge.cost = cost_of(edge);
        std::ranges::stable_sort(edges, std::greater{}, &Edge::cost);
        std::vector<uint32_t> parents(2 * layout_.nodes.size() + 1);
        std::iota(parents.begin(), parents.end(), 0);
        const auto root_of = [&](uint32_t vertex) {
            while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
            return vertex;
        };
        for (const Edge& edge : edges) {
            Node& node = layout_.nodes[edge.node];
            // Calls stay exact even where a thread is killed, or jumps out of a signal handler.
            const bool is_call =
                edge.way == Way::entry && layout_.routine.starts_function(blocks_[node.block].first);
            if (is_call || root_of(edge.from) == root_of(edge.to)) {
                node.counters[edge.way] = next_counter++;
            } else {
                parents[root_of(edge.from)] = root_of(edge.to);
            }
        }
    }

private:
    uint32_t length_of(uint32_t block) const { return blocks_[block].last - blocks_[block].first + 1; }

    uint32_t copies_of(uint32_t id) const {
        const analyzer::GraphLoop& loop = forest_.loops[id];
        uint32_t length = 0;
        uint64_t samples = 0;
        for (const uint32_t block : loop.nodes) {
            if (forest_.loop_of[block] != id ||
                layout_.routine.instructions[blocks_[block].last].flow == arch::Flow::call)
                return 1;
            length += length_of(block);
            samples += samples_[block];
        }
        return samples == 0 || length > kLongestUnrolledLoop
                   ? 1
                   : std::min(kMostCopies, kUnrolledLength / length);
    }

    void link(uint32_t id, uint32_t next, uint32_t taken) {
        Node& node = layout_.nodes[id];
        const arch::Flow flow = layout_.last_of(node).flow;
        if (flow == arch::Flow::call) return;
        node.is_inverted = flow == arch::Flow::branch && taken == id + 1 && next != kNone;
        node.onward = flow == arch::Flow::jump || node.is_inverted ? taken : next;
        if (flow == arch::Flow::branch) node.branch = node.is_inverted ? next : taken;
    }

    // A guess at how often it runs.
    double frequency_of(uint32_t node) const {
        if (node == kNone) return 1e-3;
        const uint32_t block = layout_.nodes[node].block;
        const uint32_t loop = forest_.loop_of[block];
        const double own = (static_cast<double>(samples_[block]) + 0.2) / (length_of(block) + 4);
        return loop == kNone ? own : own * std::pow(2, forest_.loops[loop].depth) / copies_[loop];
    }

    double cost_of(const Edge& edge) const {
        const Node& node = layout_.nodes[edge.node];
        const Block& block = blocks_[node.block];
        const double frequency = frequency_of(edge.node);
        if (edge.way == Way::leaving) return std::numeric_limits<double>::infinity();
        if (edge.way == Way::body) return frequency * (block.without_flags == kNone ? 2 : 1);
        if (edge.way == Way::entry || edge.way == Way::landing)
            return frequency * (block.needs_flags ? 1.8 : 0.9);
        const uint32_t to = edge.way == Way::onward ? node.onward : node.branch;
        const uint32_t loop = forest_.loop_of[node.block];
        const bool ends_loop =
            loop != kNone && (to == kNone || !forest_.loops[loop].holds(layout_.nodes[to].block));
        const bool needs_flags = to != kNone && blocks_[layout_.nodes[to].block].needs_flags;
        // Counting a branch takes one more jump.
        return std::min(frequency, frequency_of(to)) * (ends_loop ? 0.1 : 0.8) *
               (1 + needs_flags + (edge.way == Way::branch ? 1.5 : 0));
    }

    Layout& layout_;
    const std::vector<Block>& blocks_;
    std::vector<uint64_t> samples_;  // By block.
    analyzer::LoopForest forest_;
    std::vector<uint32_t> copies_;  // By loop.
};

}  // namespace

bool Layout::has_way(const Node& node, Way way) const {
    const arch::MovableInstruction& last = last_of(node);
    const bool leaves =
        last.flow == arch::Flow::call || last.flow == arch::Flow::stop || last.is_indirect_jump();
    switch (way) {
        case Way::onward:
            return !leaves;
        case Way::branch:
            return last.flow == arch::Flow::branch;
        case Way::entry:
            return node.is_first_copy && blocks.all[node.block].is_entry;
        case Way::landing:
            return node.is_first_copy && blocks.all[node.block].is_label;
        case Way::leaving:
            return leaves;
        default:
            return true;
    }
}

Layout lay_out(Routine routine, Binary& binary, const SamplesByAddress& samples, uint32_t& next_counter) {
    Layout layout{.routine = std::move(routine)};
    layout.blocks = cut_into_blocks(layout.routine, binary);
    Planner planner(layout, samples);
    planner.place_nodes();
    planner.place_counters(next_counter);
    for (uint32_t id = 0; id < layout.routine.instructions.size(); ++id) {
        if (layout.routine.instructions[id].amount != arch::Amount::fixed)
            layout.amounts[id] = next_counter++;
    }
    layout.strays = next_counter++;
    return layout;
}

// Takes the tree apart from its leaves. It ends at vertex 0, where nothing need add up.
std::vector<ByWay<uint64_t>> solve_ways(const Layout& layout, std::span<const uint64_t> counters) {
    struct Vertex {
        int64_t surplus = 0;
        uint32_t unknown = 0;
        uint32_t unknown_edges = 0;  // Their ids, joined by xor, which leaves the last one.
    };
    const std::vector<Edge> edges = edges_of(layout);
    std::vector<Vertex> vertices(2 * layout.nodes.size() + 1);
    std::vector<ByWay<uint64_t>> ways(layout.nodes.size());
    const auto settle = [&](const Edge& edge, int64_t times) {
        // A thread that was killed on its way may leave a count one short.
        ways[edge.node][edge.way] = std::max<int64_t>(times, 0);
        vertices[edge.from].surplus -= times;
        vertices[edge.to].surplus += times;
    };
    const auto mark = [&](uint32_t id, int change) {
        for (const uint32_t end : {edges[id].from, edges[id].to}) {
            vertices[end].unknown += change;
            vertices[end].unknown_edges ^= id;
        }
    };
    for (uint32_t id = 0; id < edges.size(); ++id) {
        const uint32_t counter = layout.nodes[edges[id].node].counters[edges[id].way];
        counter != 0 ? settle(edges[id], static_cast<int64_t>(counters[counter])) : mark(id, 1);
    }
    for (uint32_t first = 1; first < vertices.size(); ++first) {
        for (uint32_t leaf = first; leaf != 0 && vertices[leaf].unknown == 1;) {
            const uint32_t id = vertices[leaf].unknown_edges;
            const bool flows_out = edges[id].from == leaf;
            settle(edges[id], flows_out ? vertices[leaf].surplus : -vertices[leaf].surplus);
            mark(id, -1);
            leaf = flows_out ? edges[id].to : edges[id].from;
        }
    }
    return ways;
}

}  // namespace sepia::counting
