#include "analyzer/exports/flame_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <queue>

#include "analyzer/query/totals.h"
#include "analyzer/render/characters.h"
#include "analyzer/render/escapes.h"
#include "analyzer/render/numbers.h"

namespace sepia::analyzer {
namespace {

// In pixels. The script reads them from the file.
constexpr int kWidth = 1200;
constexpr int kMargin = 10;
constexpr int kRow = 17;
constexpr double kLetter = 7.25;  // Of a monospace font at 12 px.
constexpr double kLeastVisible = 0.2;

constexpr size_t kCaptionLetters = (kWidth - 2 * kMargin) / kLetter;
constexpr size_t kMostBoxes = 20'000;
constexpr uint32_t kMostRows = 500;
constexpr size_t kMostNameLetters = 1000;

constexpr std::string_view kScript =
#include "flame_graph.js.inc"
    ;

constexpr std::string_view kStyle =
    ":root{background:#fdfbf7}text{font:12px 'DejaVu Sans "
    "Mono',Menlo,Consolas,monospace;fill:#1d1a16;white-space:pre}"
    "#title{font-size:16px;font-weight:bold}.caption{fill:#5c554b}"
    "#frames g,.button{cursor:pointer}#frames text{pointer-events:none}.button{fill:#1a5fb4}"
    "#frames g:hover rect{stroke:#1d1a16;stroke-width:.7}.above{opacity:.55}.found rect{fill:#d77bf0}"
    ".hidden{display:none}";

struct Box {
    NodeId node = 0;
    uint32_t depth = 0;
    double start = 0;
};

std::string fitted(std::string_view text, size_t letters) {
    if (head(text, letters).size() == text.size()) return std::string(text);
    return letters < 3 ? "" : std::string(head(text, letters - 1)) + "…";
}

// By node. The widest come first, and among equals a whole chain of calls before the next is begun.
std::vector<bool> boxes_to_draw(const FlameGraph& graph, Children& children) {
    std::vector<bool> is_drawn(graph.nodes.size());
    std::priority_queue<std::tuple<double, uint32_t, NodeId>> candidates;  // Width, depth and node.
    candidates.emplace(graph.widths.front(), 0, 0);
    for (size_t count = 0; count < kMostBoxes && !candidates.empty(); ++count) {
        const auto [width, depth, node] = candidates.top();
        candidates.pop();
        is_drawn[node] = true;
        if (depth + 1 == kMostRows) continue;
        for (const NodeId callee : children.of(node)) {
            if (graph.widths[callee] > 0) candidates.emplace(graph.widths[callee], depth + 1, callee);
        }
    }
    return is_drawn;
}

// In preorder, with siblings by name.
std::vector<Box> lay_out(const FlameGraph& graph) {
    if (graph.nodes.empty() || graph.widths.front() == 0) return {};
    Children children(graph.nodes);
    const std::vector<bool> is_drawn = boxes_to_draw(graph, children);
    std::vector<Box> boxes;
    for (std::vector<Box> pending = {{}}; !pending.empty();) {
        const Box box = boxes.emplace_back(pending.back());
        pending.pop_back();
        const std::span<NodeId> callees = children.of(box.node);
        std::stable_sort(callees.begin(), callees.end(), [&graph](NodeId one, NodeId other) {
            return graph.names[graph.nodes[one].frame] < graph.names[graph.nodes[other].frame];
        });
        const size_t first = pending.size();
        double start = box.start;
        for (const NodeId callee : callees) {
            if (is_drawn[callee]) pending.push_back({callee, box.depth + 1, start});
            start += graph.widths[callee];
        }
        std::reverse(pending.begin() + first, pending.end());
    }
    return boxes;
}

std::vector<std::string> caption_lines(const FlameGraph& graph, size_t boxes) {
    std::vector<std::string> captions = graph.captions;
    const size_t wanted = graph.widths.size() - std::count(graph.widths.begin(), graph.widths.end(), 0);
    if (boxes == 0) captions.emplace_back("There are no samples to draw.");
    if (boxes < wanted) {
        captions.push_back(
            fmt::format("Left out: {}, the narrowest or deeper than {}. Their callers include them.",
                        counted(wanted - boxes, "frame"), kMostRows));
    }
    std::vector<std::string> lines;
    for (const std::string& caption : captions) {
        const std::string text = fitted(printable(caption), kMostNameLetters);
        for (std::string_view rest = text; !rest.empty();) {
            size_t end = head(rest, kCaptionLetters).size();
            const size_t space = rest.rfind(' ', end - 1);
            if (end < rest.size() && space != std::string_view::npos) end = space + 1;
            lines.emplace_back(rest.substr(0, end));
            rest.remove_prefix(end);
        }
    }
    return lines;
}

void write_box(const FlameGraph& graph, const Box& box, size_t y, Output& output) {
    const double start = box.start / graph.widths.front();
    const double share = graph.widths[box.node] / graph.widths.front();
    const double x = kMargin + start * (kWidth - 2 * kMargin);
    const double width = share * (kWidth - 2 * kMargin);
    const std::string name = fitted(printable(graph.names[graph.nodes[box.node].frame]), kMostNameLetters);
    const Colour colour = graph.colour(box.node);
    output.write(fmt::format(
        R"(<g data-depth="{}" data-start="{:.9g}" data-share="{:.9g}"{}><title>{}&#10;{}</title>)"
        R"(<rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" rx="2" fill="#{:02x}{:02x}{:02x}"/>)"
        R"(<text x="{:.2f}" y="{}">{}</text></g>)"
        "\n",
        box.depth, start, share, width < kLeastVisible ? R"( class="hidden")" : "", markup_text(name),
        markup_text(printable(graph.details(box.node))), x, y, width - std::min(0.5, width / 4), kRow - 1,
        colour.red, colour.green, colour.blue, x + 3, y + 12,
        markup_text(fitted(name, static_cast<size_t>(std::max(width - 6, 0.0) / kLetter)))));
}

}  // namespace

void write_flame_graph(const FlameGraph& graph, Output& output) {
    const std::vector<Box> boxes = lay_out(graph);
    const std::vector<std::string> captions = caption_lines(graph, boxes.size());
    size_t rows = 0;
    for (const Box& box : boxes) rows = std::max<size_t>(rows, box.depth + 1);
    const size_t controls = 26 + (captions.size() + 1) * kRow;
    const size_t bottom = controls + kMargin + rows * kRow;

    const std::string title = markup_text(fitted(printable(graph.title), kCaptionLetters * 3 / 4));
    output.write(fmt::format(
        R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" data-margin="{2}" data-letter="{3}" data-least="{4}">
<style>{5}</style>
<rect width="100%" height="100%" fill="#fdfbf7"/>
<text id="title" x="{2}" y="24">{6}</text>
)",
        kWidth, bottom + kRow + kMargin, kMargin, kLetter, kLeastVisible, kStyle, title));
    for (size_t line = 0; line < captions.size(); ++line) {
        output.write(fmt::format(R"(<text class="caption" x="{}" y="{}">{}</text>{})", kMargin,
                                 26 + (line + 1) * kRow, markup_text(captions[line]), '\n'));
    }
    output.write(fmt::format(R"svg(<g id="controls" class="hidden">
<text id="search" class="button" x="{0}" y="{1}">Search (/)</text>
<text id="reset" class="button" x="110" y="{1}">Reset (Esc)</text>
<text id="matches" x="220" y="{1}"/>
<text id="details" x="{0}" y="{2}"/>
</g>
<g id="frames">
)svg",
                             kMargin, controls, bottom + kRow));
    for (const Box& box : boxes) write_box(graph, box, bottom - (box.depth + 1) * kRow, output);
    output.write(fmt::format("</g>\n<script><![CDATA[\n{}]]></script>\n</svg>\n", kScript));
}

}  // namespace sepia::analyzer
