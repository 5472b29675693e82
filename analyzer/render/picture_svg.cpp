#include "analyzer/render/picture_svg.h"

#include <fmt/format.h>

#include "analyzer/render/characters.h"
#include "analyzer/render/escapes.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

// In the order of Ink.
constexpr const char* kInkColours[] = {"#222222", "#666666", "#dddddd", "#ffffff", "#9c5a1e",
                                       "#2f6db5", "#2e8b57", "#c99700", "#c8402f", "#7d4fb0"};

std::string tip_element(const Shape& shape) {
    std::vector<std::string> lines;
    for (const std::string_view line : text::lines(shape.tip)) lines.push_back(markup_text(printable(line)));
    return lines.empty() ? "" : "<title>" + text::join(lines, "\n") + "</title>";
}

std::string shape_element(const Shape& shape) {
    const auto [x, y] = shape.points.front();
    const char* colour = kInkColours[static_cast<size_t>(shape.ink)];
    const std::string fill = fmt::format(R"(fill="{}" opacity="{:.2f}")", colour, shape.strength);
    const std::string tip = tip_element(shape);
    switch (shape.figure) {
        case Figure::box:
            return fmt::format(R"(<path d="M{:.1f} {:.1f}H{:.1f}V{:.1f}H{:.1f}Z" {}>{}</path>)", x, y,
                               shape.points.back().x, shape.points.back().y, x, fill, tip);
        case Figure::dot:
            return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" {}>{}</circle>)", x, y,
                               shape.size, fill, tip);
        case Figure::text: {
            constexpr const char* kAnchors[] = {"start", "middle", "end"};
            return fmt::format(
                R"svg(<text transform="translate({:.1f} {:.1f}) rotate({:.1f})" y="4" text-anchor="{}" {}>{}{}</text>)svg",
                x, y, shape.degrees, kAnchors[static_cast<size_t>(shape.anchor)], fill,
                markup_text(printable(shape.text)), tip);
        }
        default:
            std::string points;
            for (const Point& point : shape.points) points += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
            return fmt::format(
                R"(<polyline points="{}" fill="none" stroke="{}" opacity="{:.2f}" stroke-width="{:.1f}"{}>{}</polyline>)",
                points, colour, shape.strength, shape.size,
                shape.figure == Figure::dashes ? R"( stroke-dasharray="5 4")" : "", tip);
    }
}

}  // namespace

const Picture& picture_of(const Report& report) {
    for (const Section& section : report.sections) {
        if (section.picture) return *section.picture;
    }
    throw Error(fmt::format(
        "'report {}' has no chart for this result. For a flame graph, run: sepia export svg", report.name));
}

void render_svg(const Picture& picture, Output& output) {
    output.write(fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                             R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="sans-serif" font-size="12">)"
                             "\n<desc>{2}</desc>\n"
                             R"(<rect width="100%" height="100%" fill="#ffffff"/>)"
                             "\n",
                             picture.width, picture.height, markup_text(printable(picture.description))));
    for (const Shape& shape : picture.shapes) {
        if (!shape.points.empty()) output.write(shape_element(shape) + "\n");
    }
    output.write("</svg>\n");
    output.finish();
}

}  // namespace sepia::analyzer
