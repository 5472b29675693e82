#include "analyzer/diff/diff_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "analyzer/diff/energy_change.h"
#include "analyzer/diff/wording.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kTextRows = 15;
constexpr uint64_t kTextPaths = 8;

// The figures of a change for CSV and JSON. `add` takes a key and a value.
template <class Add>
void change_fields(const Change& change, Unit unit, Add add) {
    const std::string suffix = weight_suffix(unit);
    const double scale = unit == Unit::nanoseconds ? kSecond : 1;
    add("base" + suffix, change.before / scale);
    add("new" + suffix, change.after / scale);
    const double difference = change.difference();
    const std::pair<std::string, double> amounts[] = {{"change", difference},
                                                      {"change_low", difference - change.margin},
                                                      {"change_high", difference + change.margin},
                                                      {"detectable", change.detectable}};
    for (const auto& [key, amount] : amounts) add(key + suffix, amount / scale);
    for (const auto& [key, amount] : amounts) add(key + "_percent", change.percent(amount));
    add("significant", change.is_significant());
}

// Those of a second figure, beside the main one: `base_elapsed_seconds`, `elapsed_change_percent`.
template <class Add>
void named_change_fields(const std::string& name, const Change& change, Unit unit, Add add) {
    change_fields(change, unit, [&](std::string key, const Value& value) {
        const bool is_side = key.starts_with("base_") || key.starts_with("new_");
        if (!key.starts_with("detectable"))
            add(key.insert(is_side ? key.find('_') + 1 : 0, name + "_"), value);
    });
}

void add_change_columns(Unit unit, std::vector<Column>& columns) {
    change_fields({}, unit, [&columns](const std::string& key, const Value&) { columns.push_back({key}); });
    for (const char* title : {"Base", "New", "Change", "+/-", "Of base"})
        columns.push_back({"", title, Style::real});
    columns.push_back({"verdict"});
    columns.push_back({"", "Verdict"});
}

Row change_row(const Change& change, const Change& presence, Unit unit) {
    Row row{.marked = change.is_significant()};
    std::vector<Value>& cells = row.cells;
    change_fields(change, unit, [&cells](const std::string&, const Value& value) { cells.push_back(value); });
    const std::string word = change_word(change, presence);
    for (const std::string& text :
         {format_weight(change.before, unit), format_weight(change.after, unit),
          signed_amount(change.difference(), unit), format_weight(change.margin, unit),
          signed_percent(change.percent(change.difference())), word,
          row.marked ? change_word(change, presence, unit) : ""}) {
        cells.emplace_back(text);
    }
    return row;
}

// Significant changes first, and then by size.
std::pair<bool, double> rank(const Change& change) {
    return {change.is_significant(), std::abs(change.difference())};
}

void note_left_out(uint64_t count, uint64_t significant, const char* noun, Section& section) {
    if (count == 0) return;
    section.notes.push_back(
        {fmt::format("Left out: {}, {} of them significant. --limit 0 shows all.", counted(count, noun),
                     significant == 0 ? "none" : format_count(significant))});
}

std::vector<std::string> names_of(std::span<const ComparedRun> side) {
    std::vector<std::string> names;
    for (const ComparedRun& run : side) names.push_back(run.name);
    return names;
}

uint64_t samples_of(std::span<const ComparedRun> side) {
    uint64_t samples = 0;
    for (const ComparedRun& run : side) samples += run.series().selected.samples;
    return samples;
}

Section overview(const ComparedRuns& runs, const Comparison& comparison, const DiffRequest& request) {
    constexpr const char* kVerdicts[] = {"too little data", "unchanged", "shifted", "slower", "faster"};
    constexpr const char* kOutcomes[] = {"pass", "regression", "undecided"};
    const Series& series = runs.series();
    const auto side = [](const std::string& key, const char* label, std::span<const ComparedRun> results) {
        const std::string samples =
            results.front().is_count ? "" : fmt::format(" ({})", counted(samples_of(results), "sample"));
        return Fact{key, names_of(results), label, text::join(names_of(results), ", ") + samples};
    };
    Section section{.title = "Diff"};
    std::vector<Fact>& facts = section.facts;
    facts = {side("base", "Base", runs.before()),
             side("new", "New", runs.after()),
             {"base_samples", samples_of(runs.before())},
             {"new_samples", samples_of(runs.after())},
             {"event", series.label, "Figures",
              weight_noun(series) + (runs.are_repeated() ? " of the mean run" : "")},
             {"run_to_run_noise", runs.are_repeated()}};
    if (const std::string selection = selection_terms(request.query); !selection.empty())
        facts.push_back({.label = "Filter", .text = selection});
    facts.push_back({.label = "Total", .text = change_text(comparison.total, series.unit)});
    change_fields(comparison.total, series.unit, [&facts](const std::string& key, const Value& value) {
        facts.push_back({key, value});
    });
    const std::string elapsed = elapsed_text(comparison);
    facts.push_back({.label = "Elapsed", .text = elapsed.empty() ? "unknown" : elapsed});
    named_change_fields("elapsed", comparison.elapsed, Unit::nanoseconds,
                        [&](const std::string& key, const Value& value) {
                            facts.push_back({key, elapsed.empty() ? Value() : value});
                        });
    add_energy_change(runs, facts);
    facts.push_back({"judged_by", comparison.is_by_elapsed ? "elapsed" : "total"});
    facts.push_back({"verdict", kVerdicts[static_cast<size_t>(comparison.verdict)], "Verdict",
                     verdict_text(runs, comparison)});
    facts.push_back({.label = "Detectable", .text = detectable_text(runs, comparison)});
    facts.push_back({"outcome", kOutcomes[static_cast<size_t>(judge(comparison, request.fail_above))]});
    facts.push_back({"fail_above_percent", value_or_null(request.fail_above)});
    if (request.fail_above)
        facts.push_back({.label = "Limit", .text = outcome_text(comparison, *request.fail_above)});
    section.notes = comparison_notes(runs, comparison);
    return section;
}

Section function_section(const Comparison& comparison, Unit unit, const DiffRequest& request) {
    const bool is_self = request.order == Order::self;
    const auto figure = is_self ? &FunctionChange::self : &FunctionChange::total;
    // Either alone can mislead, as when a callee's work is done faster in its caller.
    const auto beside = is_self ? &FunctionChange::total : &FunctionChange::self;
    const std::string beside_name = is_self ? "total" : "self";
    std::vector<FunctionChange> rows = comparison.functions;
    std::erase_if(rows,
                  [figure](const auto& row) { return (row.*figure).before + (row.*figure).after == 0; });
    std::sort(rows.begin(), rows.end(), [&](const auto& one, const auto& other) {
        if (rank(one.*figure) != rank(other.*figure)) return rank(one.*figure) > rank(other.*figure);
        return comparison.code[one.code].label < comparison.code[other.code].label;
    });
    const size_t shown = std::min<uint64_t>(rows.size(), request.row_limit(kTextRows));
    const bool by_function = request.query.has(Key::function);

    Table table;
    add_change_columns(unit, table.columns);
    table.columns.push_back({"", is_self ? "With callees" : "Self", Style::real});
    table.columns.push_back({"module", "Module"});
    if (by_function)
        table.columns.insert(table.columns.end(),
                             {{"function"}, {"full_name"}, {"", "Function", Style::symbol}});
    named_change_fields(beside_name, {}, unit,
                        [&table](const std::string& key, const Value&) { table.columns.push_back({key}); });
    for (const FunctionChange& row : std::span(rows).first(shown)) {
        const MatchedCode& code = comparison.code[row.code];
        std::vector<Value>& cells = table.rows.emplace_back(change_row(row.*figure, row.total, unit)).cells;
        cells.emplace_back(signed_percent((row.*beside).percent((row.*beside).difference())));
        cells.emplace_back(code.module);
        if (by_function) cells.insert(cells.end(), {code.name, code.full_name, code.label});
        named_change_fields(beside_name, row.*beside, unit,
                            [&cells](const std::string&, const Value& value) { cells.push_back(value); });
    }
    Section section{.title = fmt::format("{}, {}", by_function ? "Functions" : "Modules",
                                         is_self ? "without callees" : "with callees"),
                    .table = std::move(table)};
    const auto is_significant = [figure](const auto& row) { return (row.*figure).is_significant(); };
    note_left_out(rows.size() - shown, std::count_if(rows.begin() + shown, rows.end(), is_significant),
                  "more row", section);
    return section;
}

Row path_row(const Comparison& comparison, NodeId node, Unit unit) {
    std::vector<std::string> stack;
    for (NodeId id = node; id != 0; id = comparison.nodes[id].parent)
        stack.push_back(comparison.code[comparison.nodes[id].frame].label);
    std::reverse(stack.begin(), stack.end());
    Row row = change_row(comparison.paths[node], comparison.paths[node], unit);
    row.cells.insert(row.cells.end(), {stack, text::join(stack, " > ")});
    return row;
}

Section path_section(const Comparison& comparison, Unit unit, const DiffRequest& request) {
    std::vector<NodeId> nodes = changed_paths(comparison);
    if (request.by_path) {
        nodes.resize(std::max<size_t>(comparison.nodes.size(), 1) - 1);
        std::iota(nodes.begin(), nodes.end(), 1);
    }
    // Of a chain of calls with the same figures, the innermost comes first.
    std::sort(nodes.begin(), nodes.end(), [&comparison](NodeId one, NodeId other) {
        return std::pair(rank(comparison.paths[one]), one) > std::pair(rank(comparison.paths[other]), other);
    });
    const size_t shown =
        std::min<uint64_t>(nodes.size(), request.row_limit(request.by_path ? kTextRows : kTextPaths));
    Section section{.title = request.by_path ? "Call paths, with callees"
                                             : "Call paths that changed, with callees"};
    const auto is_significant = [&comparison](NodeId id) { return comparison.paths[id].is_significant(); };
    note_left_out(nodes.size() - shown, std::count_if(nodes.begin() + shown, nodes.end(), is_significant),
                  "more path", section);
    nodes.resize(shown);

    Table& table = section.table.emplace(Table{.key = request.by_path ? kMainTable : "paths"});
    add_change_columns(unit, table.columns);
    table.columns.insert(table.columns.end(), {{"stack"}, {"", "Path", Style::path}});
    table.generate = [&comparison, unit, nodes](const RowVisitor& visit) {
        for (const NodeId node : nodes) {
            if (!visit(path_row(comparison, node, unit))) return;
        }
    };
    return section;
}

}  // namespace

Report diff_report(const ComparedRuns& runs, const Comparison& comparison, const DiffRequest& request) {
    Report report{"diff", {overview(runs, comparison, request)}};
    if (!request.by_path)
        report.sections.push_back(function_section(comparison, runs.series().unit, request));
    report.sections.push_back(path_section(comparison, runs.series().unit, request));
    return report;
}

}  // namespace sepia::analyzer
