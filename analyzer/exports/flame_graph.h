// Draws a weighted tree as one SVG file, which zooms and searches in a browser and is a plain picture
// elsewhere.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/query/profile.h"
#include "analyzer/render/output.h"

namespace sepia::analyzer {

struct Colour {
    uint8_t red = 0;
    uint8_t green = 0;
    uint8_t blue = 0;
};

// Its strings are raw.
struct FlameGraph {
    std::string title;
    std::vector<std::string> captions;  // Empty ones are left out.
    std::vector<Node> nodes;            // The first is the one root. A frame indexes `names`.
    std::vector<std::string> names;
    std::vector<double> widths;  // By node, with all below it.
    std::function<Colour(NodeId)> colour;
    std::function<std::string(NodeId)> details;  // For its tooltip.
};

void write_flame_graph(const FlameGraph& graph, Output& output);

}  // namespace sepia::analyzer
