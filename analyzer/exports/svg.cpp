#include "analyzer/exports/svg.h"

#include <fmt/format.h>

#include "analyzer/exports/flame_graph.h"
#include "analyzer/query/totals.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "analyzer/reports/caveats.h"

namespace sepia::analyzer {
namespace {

// By name, so that a function keeps its colour from one graph to the next.
Colour colour_of(const Profile& profile, const Frame& frame, const std::string& name) {
    if (frame.kind != FrameKind::code) return {214, 208, 198};
    const size_t hash = std::hash<std::string>()(name);
    const auto channel = [hash](int least, int range, int byte) {
        return static_cast<uint8_t>(least + (hash >> 8 * byte & 255) * range / 255);
    };
    if (profile.modules[frame.module].row.kind == result::ModuleKind::kernel)
        return {channel(135, 35, 0), channel(185, 25, 1), channel(190, 35, 2)};
    if (profile.modules[frame.module].row.kind == result::ModuleKind::script)
        return {channel(150, 40, 0), channel(195, 25, 1), channel(110, 40, 2)};
    return {channel(232, 23, 0), channel(140, 75, 1), channel(70, 50, 2)};
}

std::string amount_text(const Series& series, const Amount& amount) {
    std::string samples = counted(amount.samples, "sample");
    if (series.unit == Unit::samples) return samples;
    return fmt::format("{} in {}", format_weight(amount.weight, series.unit), samples);
}

}  // namespace

Query svg_query(Query selection) {
    selection.keys = {Key::thread_name, Key::function};
    return selection;
}

void write_svg(const Parts& parts, const Profile& profile, Output& output) {
    const Series& series = profile.series.front();
    const RunFigures figures = measure_run(parts);
    const std::string selection = selection_terms(profile.query);
    FlameGraph graph{.title = fmt::format("{} of {}", weight_noun(series),
                                          figures.run.command.empty() ? parts.name() : figures.run.command)};
    graph.captions = {fmt::format("{}: {}{}{}", parts.name(), amount_text(series, series.selected),
                                  selection.empty() ? "" : ", with ", selection)};
    for (const Note& note : profile.warnings) graph.captions.push_back("Warning: " + note.text);
    for (const Note& note : caveats(figures)) {
        if (note.is_warning()) graph.captions.push_back("Warning: " + note.text);
    }

    // The graph's ids are the profile's plus one, as its root goes in front.
    graph.names = {"all"};
    for (FrameId id = 0; id < profile.frames.size(); ++id) graph.names.push_back(frame_label(profile, id));
    graph.nodes = {{}};
    for (const Node& node : profile.nodes)
        graph.nodes.push_back({node.parent == kNone ? 0 : node.parent + 1, node.frame + 1});
    std::vector<Amount> totals = subtree_totals(profile.nodes, series.self);
    totals.insert(totals.begin(), series.selected);
    for (const Amount& total : totals) graph.widths.push_back(total.weight);

    const auto frame_of = [&profile](NodeId node) {
        return node == 0 ? Frame{FrameKind::group} : profile.frames[profile.nodes[node - 1].frame];
    };
    graph.colour = [&](NodeId node) {
        return colour_of(profile, frame_of(node), graph.names[graph.nodes[node].frame]);
    };
    graph.details = [&](NodeId node) {
        const uint32_t module = frame_of(node).module;
        return fmt::format(
            "{}, {}{}", format_percent(percent_of(totals[node].weight, series.selected.weight)),
            amount_text(series, totals[node]), module == kNone ? "" : ", " + profile.modules[module].label);
    };
    write_flame_graph(graph, output);
}

}  // namespace sepia::analyzer
