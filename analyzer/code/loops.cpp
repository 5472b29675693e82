#include "analyzer/code/loops.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace sepia::analyzer {
namespace {

constexpr uint32_t kDeepestLoop = 16;

using Nodes = std::vector<uint32_t>;
using Graph = std::vector<Nodes>;  // Successors.

constexpr auto kNeverReturn = std::to_array<std::string_view>(
    {"abort", "exit", "_exit", "__assert_fail", "__stack_chk_fail", "__stack_chk_fail_local", "__chk_fail",
     "longjmp", "_Unwind_Resume", "__cxa_throw", "__cxa_rethrow", "__cxa_throw_bad_array_new_length",
     "std::terminate", "__clang_call_terminate"});

// What follows such a call is other code, and would close loops that are not there.
bool never_returns(std::string_view name) {
    name = name.substr(0, name.find('@'));
    return name.starts_with("std::__throw_") || name.starts_with("core::panicking::") ||
           std::ranges::count(kNeverReturn, name) != 0;
}

// Where a jump through a table leads is not known. It is taken to reach all code of its piece that nothing
// else does, by way of one more node for the piece.
Graph flow_graph(std::span<const arch::MachineInstruction> decoded, const Listing& listing) {
    Graph graph(decoded.size());
    for (const Piece& piece : listing.pieces) {
        const auto table = static_cast<uint32_t>(graph.size());
        graph.emplace_back();
        bool is_reached = true;
        for (uint32_t id = piece.first; id < piece.end; ++id) {
            const Instruction& instruction = listing.instructions[id];
            is_reached |= instruction.is_target;
            if (!is_reached && decoded[id].is_padding) continue;
            if (!is_reached) graph[table].push_back(id);
            const Flow flow = instruction.flow;
            if (instruction.target != kNone) graph[id].push_back(instruction.target);
            if (flow == Flow::jump && !decoded[id].target && !decoded[id].slot) graph[id].push_back(table);
            is_reached = flow == Flow::call ? !never_returns(instruction.target_name)
                                            : flow == Flow::next || flow == Flow::branch;
            if (is_reached && id + 1 < piece.end) graph[id].push_back(id + 1);
        }
    }
    return graph;
}

class LoopFinder {
public:
    LoopFinder(Graph graph, Listing& listing)
        : graph_(std::move(graph)),
          predecessors_(graph_.size()),
          listing_(listing),
          loop_of_(graph_.size(), kNone),
          is_entry_(graph_.size()),
          order_(graph_.size()),
          low_(graph_.size()) {
        for (uint32_t node = 0; node < graph_.size(); ++node) {
            for (const uint32_t next : graph_[node]) predecessors_[next].push_back(node);
        }
    }

    void find_all() {
        Nodes all(graph_.size());
        std::iota(all.begin(), all.end(), 0);
        find_within(all, kNone, 1);
        for (size_t id = 0; id < listing_.instructions.size(); ++id)
            listing_.instructions[id].loop = loop_of_[id];
    }

private:
    void find_within(const Nodes& nodes, uint32_t outer, uint32_t depth) {
        for (const Nodes& cycle : cycles_among(nodes, outer)) {
            const auto id = static_cast<uint32_t>(listing_.loops.size());
            for (const uint32_t node : cycle) loop_of_[node] = id;
            const auto is_outside = [&](uint32_t node) { return loop_of_[node] != id; };
            Nodes entries;
            for (const uint32_t node : cycle) {
                if (std::ranges::any_of(predecessors_[node], is_outside)) entries.push_back(node);
            }
            if (entries.empty()) entries.push_back(cycle.front());
            for (const uint32_t node : entries) is_entry_[node] = true;

            const std::span<const uint32_t> body(
                cycle.begin(), std::ranges::lower_bound(cycle, listing_.instructions.size()));
            const uint32_t head = entries.front() <= body.back() ? entries.front() : body.front();
            listing_.loops.push_back({outer, depth, head, body.front(), body.back(), frame_of(body, head)});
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

    // Its statement is where it tests whether to go on, in the innermost function that holds its jumps.
    uint32_t frame_of(std::span<const uint32_t> body, uint32_t head) const {
        std::vector<Nodes> chains;  // Outermost first.
        size_t chosen = 0;
        for (const uint32_t id : body) {
            const Instruction& instruction = listing_.instructions[id];
            if (instruction.frame == kNone ||
                (instruction.flow != Flow::branch && instruction.flow != Flow::jump) ||
                listing_.frames[instruction.frame].line == 0) {
                continue;
            }
            const auto is_outside = [&](uint32_t next) { return loop_of_[next] != loop_of_[head]; };
            if (std::ranges::any_of(graph_[id], is_outside)) chosen = chains.size();
            Nodes& chain = chains.emplace_back();
            for (uint32_t frame = instruction.frame; frame != kNone;
                 frame = listing_.frames[frame].inlined_at)
                chain.insert(chain.begin(), frame);
        }
        if (chains.empty()) return listing_.instructions[head].frame;
        size_t depth = chains[chosen].size() - 1;
        for (const Nodes& chain : chains) {
            const size_t shared = std::ranges::mismatch(chain, chains[chosen]).in1 - chain.begin();
            depth = std::min({depth, shared, chain.size() - 1});
        }
        return chains[chosen][depth];
    }

    const Graph graph_;
    Graph predecessors_;
    Listing& listing_;
    Nodes loop_of_;
    std::vector<bool> is_entry_;
    Nodes order_;
    Nodes low_;
};

}  // namespace

void add_loops(std::span<const arch::MachineInstruction> decoded, Listing& listing) {
    LoopFinder(flow_graph(decoded, listing), listing).find_all();
}

}  // namespace sepia::analyzer
