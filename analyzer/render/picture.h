// A chart in a report's section. The page draws it as SVG, in the colours of its theme, and the other formats
// leave it out. It is made of shapes and raw strings, so no name can become markup.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/render/row_links.h"

namespace sepia::analyzer {

// A colour, by its purpose.
enum class Ink : uint8_t {
    text,
    faint,  // For axes and their labels.
    grid,
    paper,  // The background, for text on top of a strong colour.
    accent,
    blue,
    green,
    yellow,
    red,
    purple,
};

// In pixels, from the top left.
struct Point {
    double x = 0;
    double y = 0;
};

enum class Figure : uint8_t {
    box,     // Filled, between two points.
    line,    // Through two points or more.
    dashes,  // Likewise.
    dot,     // Filled, around one point.
    text,    // At one point, which is at half its height. A letter is 12 high, and about 7 wide.
};

enum class Anchor : uint8_t { start, middle, end };

struct Shape {
    Figure figure = Figure::box;
    std::vector<Point> points;
    Ink ink = Ink::text;
    double strength = 1;  // From 0, which is clear, to 1.
    double size = 1;      // A line's width, or a dot's radius.
    std::string text;
    Anchor anchor = Anchor::start;
    double degrees = 0;  // How far text is turned about its point, clockwise.
    std::string tip;     // Shown on pointing. It may have several lines.
    // A click opens the source of `function`, or else shows `time`, `rank` or `tid` on the timeline.
    RowLinks links;
};

// The page leaves out those beyond.
inline constexpr size_t kMostShapes = 20'000;

struct Picture {
    std::string description;  // For a screen reader.
    double width = 0;         // It shrinks to fit a narrow window.
    double height = 0;
    std::vector<Shape> shapes;  // Later ones are on top.
};

}  // namespace sepia::analyzer
