#include "analyzer/code/loops.h"

#include <algorithm>
#include <array>

#include "analyzer/code/loop_forest.h"

namespace sepia::analyzer {
namespace {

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

// Its statement is where it tests whether to go on, in the innermost function that holds its jumps.
uint32_t frame_of_loop(const GraphLoop& loop, std::span<const uint32_t> body, uint32_t head,
                       const Graph& graph, const Listing& listing) {
    std::vector<Nodes> chains;  // Outermost first.
    size_t chosen = 0;
    for (const uint32_t id : body) {
        const Instruction& instruction = listing.instructions[id];
        if (instruction.frame == kNone ||
            (instruction.flow != Flow::branch && instruction.flow != Flow::jump) ||
            listing.frames[instruction.frame].line == 0) {
            continue;
        }
        const auto is_outside = [&](uint32_t next) { return !loop.holds(next); };
        if (std::ranges::any_of(graph[id], is_outside)) chosen = chains.size();
        Nodes& chain = chains.emplace_back();
        for (uint32_t frame = instruction.frame; frame != kNone; frame = listing.frames[frame].inlined_at)
            chain.insert(chain.begin(), frame);
    }
    if (chains.empty()) return listing.instructions[head].frame;
    size_t depth = chains[chosen].size() - 1;
    for (const Nodes& chain : chains) {
        const size_t shared = std::ranges::mismatch(chain, chains[chosen]).in1 - chain.begin();
        depth = std::min({depth, shared, chain.size() - 1});
    }
    return chains[chosen][depth];
}

}  // namespace

void add_loops(std::span<const arch::MachineInstruction> decoded, Listing& listing) {
    const Graph graph = flow_graph(decoded, listing);
    const LoopForest forest = find_loops(graph);
    for (const GraphLoop& loop : forest.loops) {
        const std::span<const uint32_t> body(
            loop.nodes.begin(), std::ranges::lower_bound(loop.nodes, listing.instructions.size()));
        const uint32_t head = loop.entries.front() <= body.back() ? loop.entries.front() : body.front();
        listing.loops.push_back({loop.outer, loop.depth, head, body.front(), body.back(),
                                 frame_of_loop(loop, body, head, graph, listing)});
    }
    for (size_t id = 0; id < listing.instructions.size(); ++id)
        listing.instructions[id].loop = forest.loop_of[id];
}

}  // namespace sepia::analyzer
