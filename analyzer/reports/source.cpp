#include "analyzer/reports/source.h"

#include <fmt/format.h>
#include <algorithm>

#include "analyzer/reports/columns.h"

namespace sepia::analyzer {
namespace {

constexpr size_t kContextLines = 2;
constexpr size_t kSourceWidth = 86;
constexpr size_t kInlinedCallsInText = 3;

using InlinedCall = std::pair<std::string, CodeAmount>;

std::vector<Column> source_columns(const Series& series) {
    std::vector<Column> all = amount_columns(series);
    all.push_back({"", "Line", Style::count});
    all.push_back({"", "Source"});
    add_weight_columns(series, "inlined", "", all);
    all.insert(all.end(),
               {{"inlined_functions"}, {"function"}, {"module"}, {"source_file"}, {"source_line"}, {"text"}});
    return all;
}

// Heaviest first.
std::vector<InlinedCall> inlined_on(const ListingWeights& weights, uint32_t line) {
    std::vector<InlinedCall> calls;
    for (auto call = weights.inlined_calls.lower_bound({line, ""});
         call != weights.inlined_calls.end() && call->first.first == line; ++call) {
        if (call->second.total.samples != 0) calls.emplace_back(call->first.second, call->second);
    }
    std::ranges::stable_sort(calls, std::greater{},
                             [](const InlinedCall& call) { return call.second.total.weight; });
    return calls;
}

Row text_row(const Annotated& annotated, const CodeAmount& amount, const std::string& number,
             const std::string& text) {
    Row row = amount_row(annotated, amount);
    row.cells.insert(row.cells.end(), {number, clipped(text, kSourceWidth)});
    return row;
}

void add_text_rows(const Annotated& annotated, const std::vector<bool>& shown, std::vector<Row>& rows) {
    const Listing& listing = annotated.listing;
    const ListedLine* previous = nullptr;
    for (uint32_t id = 0; id < listing.lines.size(); ++id) {
        if (!shown[id]) continue;
        const ListedLine& line = listing.lines[id];
        if (line.file != (previous != nullptr ? *previous : listing.lines.front()).file) {
            rows.push_back(text_row(annotated, {}, "", "in " + listing.files[line.file].path + ":"));
        } else if (previous != nullptr && line.number != previous->number + 1) {
            rows.push_back(text_row(annotated, {}, "...", ""));
        }
        previous = &line;
        const CodeAmount& amount = annotated.weights.lines[id];
        rows.push_back(text_row(annotated, amount, std::to_string(line.number), line.text));
        rows.back().marked = amount.total.weight * 10 > annotated.weights.function.total.weight;

        std::vector<InlinedCall> calls = inlined_on(annotated.weights, id);
        if (annotated.request.is_abridged_text()) calls.resize(std::min(calls.size(), kInlinedCallsInText));
        const std::string margin(
            line.text.empty() ? 0 : std::min<size_t>(line.text.find_first_not_of(' '), 24), ' ');
        for (const auto& [name, call] : calls)
            rows.push_back(
                text_row(annotated, {.total = call.total}, "", fmt::format("{}`- inlined {}", margin, name)));
    }
    if (annotated.weights.without_line.total.samples != 0)
        rows.push_back(text_row(annotated, annotated.weights.without_line, "", "[no line]"));
}

// `id` is kNone for the samples without a line.
Row data_row(const Annotated& annotated, uint32_t id) {
    const Listing& listing = annotated.listing;
    Row row = text_row(annotated, id == kNone ? annotated.weights.without_line : annotated.weights.lines[id],
                       "", "");
    uint64_t inlined = 0;
    std::vector<std::string> names;
    for (const auto& [name, call] : inlined_on(annotated.weights, id)) {
        inlined += call.self.weight;
        names.push_back(name);
    }
    add_weight_cells(annotated.series, inlined, row.cells);
    row.cells.insert(row.cells.end(), {names, listing.name, listing.module});
    if (id == kNone) return row;
    const ListedLine& line = listing.lines[id];
    const ListedFile& file = listing.files[line.file];
    row.cells.insert(row.cells.end(),
                     {file.path, uint64_t{line.number}, file.read_from.empty() ? Value() : Value(line.text)});
    return row;
}

void add_source_rows(const Annotated& annotated, std::vector<Row>& rows, Notes& notes) {
    const std::vector<bool> shown = rows_to_show(annotated, annotated.weights.lines, kContextLines);
    if (annotated.is_text()) {
        add_text_rows(annotated, shown, rows);
    } else {
        for (uint32_t id = 0; id < shown.size(); ++id) {
            if (shown[id]) rows.push_back(data_row(annotated, id));
        }
        if (annotated.weights.without_line.total.samples != 0) rows.push_back(data_row(annotated, kNone));
    }
    for (const std::string& problem : annotated.listing.source_problems)
        notes.push_back({problem, Severity::warning});
    note_left_out(annotated, annotated.weights.lines, shown, "line", notes);
}

}  // namespace

Report source_report(const Parts& parts, const Request& request, const CodeOptions& own) {
    return annotated_report(parts, request, own,
                            {"source", "Source", source_columns, add_source_rows, false});
}

}  // namespace sepia::analyzer
