#include "analyzer/diff/diff_graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/diff/wording.h"
#include "analyzer/exports/flame_graph.h"
#include "analyzer/render/weight_words.h"

namespace sepia::analyzer {
namespace {

// Deeper with the size of the change, up to a doubling or a halving.
Colour colour_of(const Change& change) {
    if (!change.is_significant()) return {222, 219, 214};
    const double size = std::abs(change.difference()) / std::max(change.before, change.after);
    const double depth = std::sqrt(std::min(2 * size, 1.0));
    const auto channel = [depth](double pale, double deep) {
        return static_cast<uint8_t>(pale + (deep - pale) * depth);
    };
    if (change.difference() > 0) return {channel(255, 240), channel(205, 100), channel(195, 85)};
    return {channel(200, 90), channel(222, 155), channel(250, 235)};
}

std::string side_name(std::span<const ComparedRun> side) {
    return side.front().name + (side.size() == 1 ? "" : fmt::format(" and {} more", side.size() - 1));
}

}  // namespace

void write_diff_graph(const ComparedRuns& runs, const Comparison& comparison, Output& output) {
    const Unit unit = runs.series().unit;
    FlameGraph graph{.title = fmt::format("{}, from {} to {}", weight_noun(runs.series()),
                                          side_name(runs.before()), side_name(runs.after())),
                     .nodes = comparison.nodes};
    const std::string elapsed = elapsed_text(comparison);
    graph.captions = {
        change_text(comparison.total, unit) + ". " + verdict_text(runs, comparison),
        elapsed.empty() ? "" : "Elapsed time: " + elapsed + ".", detectable_text(runs, comparison),
        "Red grew, blue shrank, and grey is within noise. Widths are the mean of the two sides.",
        selection_terms(runs.all.front().profile.query)};
    for (const Note& note : comparison_notes(runs, comparison)) {
        if (note.is_warning()) graph.captions.push_back("Warning: " + note.text);
    }
    for (const MatchedCode& code : comparison.code) graph.names.push_back(code.label);
    for (const Change& path : comparison.paths) graph.widths.push_back(path.before + path.after);
    graph.colour = [&comparison](NodeId node) { return colour_of(comparison.paths[node]); };
    graph.details = [&comparison, unit](NodeId node) {
        const Change& change = comparison.paths[node];
        return fmt::format("{}, {}", change_text(change, unit),
                           change.is_significant() ? change_word(change, change, unit) : "within noise");
    };
    write_flame_graph(graph, output);
}

}  // namespace sepia::analyzer
