// Finds the loops of a flow graph. In optimised code many backward jumps close none, so a loop is a strongly
// connected part of the graph, and those within it are what remains so without the edges to its entries
// (Steensgaard's loop forest).
#pragma once

#include <cstdint>
#include <vector>

namespace sepia::analyzer {

using Nodes = std::vector<uint32_t>;
using Graph = std::vector<Nodes>;  // Successors.

struct GraphLoop {
    uint32_t outer = UINT32_MAX;  // A loop with a lower id.
    uint32_t depth = 1;
    Nodes nodes;  // Sorted, as are its entries. With those of the loops within it.
    Nodes entries;

    bool holds(uint32_t node) const;
};

struct LoopForest {
    std::vector<GraphLoop> loops;
    Nodes loop_of;  // By node: the innermost, or UINT32_MAX.
};

LoopForest find_loops(const Graph& graph);

}  // namespace sepia::analyzer
