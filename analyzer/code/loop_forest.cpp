#include "analyzer/code/loop_forest.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sepia::analyzer {
namespace {

constexpr uint32_t kDeepestLoop = 16;

class LoopFinder {
public:
    explicit LoopFinder(const Graph& graph)
        : graph_(graph),
          predecessors_(graph_.size()),
          loop_of_(graph_.size(), UINT32_MAX),
          is_entry_(graph_.size()),
          order_(graph_.size()),
          low_(graph_.size()) {
        for (uint32_t node = 0; node < graph_.size(); ++node) {
            for (const uint32_t next : graph_[node]) predecessors_[next].push_back(node);
        }
    }

    LoopForest find_all() && {
        Nodes all(graph_.size());
        std::iota(all.begin(), all.end(), 0);
        find_within(all, UINT32_MAX, 1);
        return {std::move(loops_), std::move(loop_of_)};
    }

private:
    void find_within(const Nodes& nodes, uint32_t outer, uint32_t depth) {
        for (const Nodes& cycle : cycles_among(nodes, outer)) {
            const auto id = static_cast<uint32_t>(loops_.size());
            for (const uint32_t node : cycle) loop_of_[node] = id;
            const auto is_outside = [&](uint32_t node) { return loop_of_[node] != id; };
            Nodes entries;
            for (const uint32_t node : cycle) {
                if (std::ranges::any_of(predecessors_[node], is_outside)) entries.push_back(node);
            }
            if (entries.empty()) entries.push_back(cycle.front());
            for (const uint32_t node : entries) is_entry_[node] = true;

            loops_.push_back({outer, depth, cycle, std::move(entries)});
            if (depth < kDeepestLoop) find_within(cycle, id, depth + 1);
        }
    }

    // Tarjan's algorithm, without recursion. Each is sorted, and so are they.
    std::vector<Nodes> cycles_among(const Nodes& nodes, uint32_t loop) {
        constexpr uint32_t kDone = UINT32_MAX;
        for (const uint32_t node : nodes) order_[node] = 0;
        std::vector<Nodes> cycles;
        Nodes open;
        std::vector<std::pair<uint32_t, size_t>> path;
        uint32_t count = 0;
        const auto enter = [&](uint32_t node) {
            order_[node] = low_[node] = ++count;
            open.push_back(node);
            path.emplace_back(node, 0);
        };
        for (const uint32_t root : nodes) {
            if (order_[root] == 0) enter(root);
            while (!path.empty()) {
                const auto [node, edge] = path.back();
                if (edge < graph_[node].size()) {
                    const uint32_t next = graph_[node][path.back().second++];
                    if (loop_of_[next] != loop || is_entry_[next]) continue;
                    if (order_[next] == 0) {
                        enter(next);
                    } else {
                        low_[node] = std::min(low_[node], order_[next]);
                    }
                    continue;
                }
                path.pop_back();
                if (!path.empty()) low_[path.back().first] = std::min(low_[path.back().first], low_[node]);
                if (low_[node] != order_[node]) continue;
                const auto first = std::find(open.rbegin(), open.rend(), node).base() - 1;
                for (auto member = first; member != open.end(); ++member) order_[*member] = kDone;
                if (open.back() != node || (!is_entry_[node] && std::ranges::count(graph_[node], node) != 0))
                    std::ranges::sort(cycles.emplace_back(first, open.end()));
                open.erase(first, open.end());
            }
        }
        std::ranges::sort(cycles);
        return cycles;
    }

    const Graph& graph_;
    Graph predecessors_;
    std::vector<GraphLoop> loops_;
    Nodes loop_of_;
    std::vector<bool> is_entry_;
    Nodes order_;
    Nodes low_;
};

}  // namespace

bool GraphLoop::holds(uint32_t node) const {
    return std::ranges::binary_search(nodes, node);
}

LoopForest find_loops(const Graph& graph) {
    return LoopFinder(graph).find_all();
}

}  // namespace sepia::analyzer
