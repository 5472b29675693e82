#include "analyzer/reports/callstacks.h"

#include <algorithm>
#include <memory>

#include "analyzer/reports/chains.h"
#include "analyzer/reports/columns.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kTextStacks = 10;

// From the leaf to the group.
std::vector<FrameId> frames_of(const Profile& profile, NodeId node) {
    std::vector<FrameId> frames;
    for (; node != kNone; node = profile.nodes[node].parent) frames.push_back(profile.nodes[node].frame);
    return frames;
}

// Text: a row for each frame, from the leaf outwards.
void add_frame_rows(const Profile& profile, const Request& request, NodeId leaf, std::vector<Row>& rows) {
    const Series& series = profile.series.front();
    const std::vector<FrameId> frames = frames_of(profile, leaf);
    std::vector<Line> lines;
    for (uint32_t depth = 0; depth < frames.size(); ++depth)
        lines.push_back({{frames.back(), frames[depth], depth}});
    if (!profile.query.has_sample_key()) lines.pop_back();
    if (request.is_abridged_text()) lines = fold_chains(profile, lines);

    for (const Line& line : lines) {
        Row row{.depth = line.depth, .marked = line.depth == 0};
        add_weight_cells(series, series.self[leaf].weight, row.cells);
        if (line.depth > 0) std::fill(row.cells.begin(), row.cells.end(), Value());
        add_line_cells(profile, line, row.cells);
        rows.push_back(std::move(row));
    }
}

// JSON and CSV: one row for the stack.
Row stack_row(const Profile& profile, NodeId leaf) {
    const Series& series = profile.series.front();
    const std::vector<FrameId> frames = frames_of(profile, leaf);
    Row row;
    add_weight_cells(series, series.self[leaf].weight, row.cells);
    add_key_cells(profile, Layout::tree, frames.back(), frames.front(), row.cells);
    row.cells.emplace_back(series.self[leaf].samples);
    std::vector<std::string> names;
    for (size_t index = frames.size() - 1; index-- > 0;) names.push_back(frame_label(profile, frames[index]));
    row.cells.emplace_back(std::move(names));
    return row;
}

}  // namespace

Report callstacks_report(const Parts& parts, const Request& request) {
    const auto profile = std::make_shared<const Profile>(run_query(parts, request.stack_query()));
    const Series& series = profile->series.front();
    std::vector<NodeId> leaves;
    for (NodeId node = 0; node < profile->nodes.size(); ++node) {
        if (series.self[node].samples != 0) leaves.push_back(node);
    }
    const size_t shown = std::min<uint64_t>(leaves.size(), request.row_limit(kTextStacks));
    std::partial_sort(
        leaves.begin(), leaves.begin() + shown, leaves.end(), [&series](NodeId one, NodeId other) {
            return std::pair(series.self[other].weight, one) < std::pair(series.self[one].weight, other);
        });

    Section section{.table = Table{}};
    if (shown < leaves.size()) {
        Amount rest;
        for (size_t index = shown; index < leaves.size(); ++index) rest += series.self[leaves[index]];
        section.notes.push_back(left_out_note(leaves.size() - shown, "stack", rest.weight, series));
        leaves.resize(shown);
    }
    note_merged_recursion(*profile, section.notes);

    Table& table = *section.table;
    add_weight_columns(series, "self", "Self", table.columns);
    add_key_columns(profile->query, Layout::tree, table.columns);
    if (request.format == Format::text) {
        for (const NodeId leaf : leaves) add_frame_rows(*profile, request, leaf, table.rows);
    } else {
        table.columns.insert(table.columns.end(), {{"samples"}, {"stack"}});
        table.generate = [profile, leaves = std::move(leaves)](const RowVisitor& visit) {
            for (const NodeId leaf : leaves) {
                if (!visit(stack_row(*profile, leaf))) return;
            }
        };
    }
    return {"callstacks",
            {heading("Call stacks: the innermost frame first", parts, *profile), std::move(section)}};
}

}  // namespace sepia::analyzer
