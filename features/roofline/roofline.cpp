#include "features/roofline/roofline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/render/numbers.h"
#include "analyzer/render/source_columns.h"
#include "analyzer/render/weight_words.h"
#include "features/roofline/chart.h"
#include "features/roofline/limits.h"

namespace sepia::analyzer::roofline {
namespace {

constexpr uint64_t kRowsInText = 10;
constexpr double kLeastPercentInText = 0.5;

using Cells = std::vector<Value>;

Value billions(const std::optional<double>& rate) {
    return rate ? Value(*rate / 1e9) : Value();
}

std::vector<Column> work_columns() {
    return {{"seconds", "Time", Style::seconds},
            {"samples"},
            {"threads"},
            {"flops"},
            {"single_flops"},
            {"double_flops"},
            {"integer_operations"},
            {"instructions"},
            {"bytes"},
            {"bytes_loaded"},
            {"bytes_stored"},
            {"flops_per_byte"},
            {"gflops_per_second", "GFLOP/s", Style::real, "-"},
            {"gbytes_per_second", "GB/s", Style::real, "-"},
            {"limit_percent", "Of limit", Style::percent, "-"},
            {"", "Below"},
            {"next_roof"},
            {"next_roof_percent"},
            {"vector_bits"}};
}

Cells work_cells(const TimedCounts& counts, const TimedWork& timed, const TimedFunction& function) {
    const CountedWork& work = timed.work;
    Cells cells{to_seconds(timed.time.weight), timed.time.samples, uint64_t{function.threads}};
    if (function.is_counted()) {
        const Standing standing = standing_of(counts, timed, function.threads);
        const std::string roof = standing.next_roof ? roof_name(*standing.next_roof) : "";
        cells.insert(
            cells.end(),
            {work.flops(), work.single_flops, work.double_flops, work.integer_operations, work.instructions,
             work.bytes(), work.bytes_loaded, work.bytes_stored, value_or_null(standing.flops_per_byte),
             billions(standing.flops_per_second), billions(standing.bytes_per_second),
             value_or_null(standing.limit_percent), roof.substr(0, roof.find(' ')), text_or_null(roof),
             value_or_null(standing.next_roof_percent), uint64_t{work.vector_bits}});
    }
    cells.resize(work_columns().size());
    return cells;
}

// The heaviest first. Text leaves out slivers, and says how many rows it lacks.
template <class Timed>
std::vector<const Timed*> ranked(const TimedCounts& counts, const std::vector<Timed>& all,
                                 const Request& request, const auto& is_listed, Section& section) {
    std::vector<const Timed*> rows;
    for (const Timed& timed : all) {
        if (timed.is_selected && is_listed(timed)) rows.push_back(&timed);
    }
    std::ranges::stable_sort(rows, std::greater{}, [](const Timed* timed) { return timed->time.weight; });
    size_t shown = std::min<uint64_t>(rows.size(), request.row_limit(kRowsInText));
    while (request.is_abridged_text() && shown > 1 &&
           percent_of(rows[shown - 1]->time.weight, counts.total_time) < kLeastPercentInText)
        --shown;
    if (shown < rows.size()) section.title += fmt::format(" ({} of {})", shown, format_count(rows.size()));
    rows.resize(shown);
    return rows;
}

Section function_section(const TimedCounts& counts, const Request& request) {
    Section section{.title = "Functions, without what they call"};
    Table table{.columns = work_columns()};
    table.columns.insert(table.columns.end(), {{"calls", "Calls", Style::count, "-"},
                                               {"function", "Function", Style::symbol},
                                               {"module"},
                                               {"source_line"},
                                               {"not_counted"}});
    const auto is_listed = [&request](const TimedFunction& function) {
        return function.is_counted() || request.format != Format::text;
    };
    for (const TimedFunction* function : ranked(counts, counts.functions, request, is_listed, section)) {
        Cells cells = work_cells(counts, *function, *function);
        const bool is_counted = function->is_counted();
        cells.insert(cells.end(),
                     {is_counted ? Value(function->calls) : Value(), function->name, function->module,
                      text_or_null(function->source_line),
                      is_counted ? Value() : Value(std::string(reason_text(function->not_counted)))});
        table.rows.push_back({std::move(cells)});
    }
    section.table = std::move(table);
    return section;
}

Section loop_section(const TimedCounts& counts, const Request& request) {
    Section section{.title = "Loops, with those within them"};
    Table table{"loops", work_columns()};
    table.columns.insert(table.columns.end(), {{"", "Bits", Style::count},
                                               {"", "Trips", Style::count},
                                               {"entries"},
                                               {"iterations"},
                                               {"calls"},
                                               {"depth"},
                                               {"innermost"},
                                               {"own_seconds"},
                                               {"address"},
                                               {"function", "Function", Style::symbol},
                                               {"", "Line", Style::count},
                                               {"host_function"},
                                               {"module"},
                                               {"source_line"}});
    // One that only holds another would repeat that one's figures.
    const auto is_listed = [&](const TimedLoop& loop) {
        const bool is_shell = 10 * loop.own.time.weight < loop.time.weight;
        return loop.iterations != 0 && counts.functions[loop.function].is_counted() &&
               !(is_shell && request.is_abridged_text());
    };
    for (const TimedLoop* loop : ranked(counts, counts.loops, request, is_listed, section)) {
        const TimedFunction& function = counts.functions[loop->function];
        Cells cells = work_cells(counts, *loop, function);
        const uint64_t bits = loop->work.vector_bits;
        const std::string& line = loop->source_line;
        cells.insert(
            cells.end(),
            {bits == 0 ? Value(std::string("scalar")) : Value(bits), std::round(loop->trips()), loop->entries,
             loop->iterations, function.calls, uint64_t{loop->depth}, loop->is_innermost,
             to_seconds(loop->own.time.weight), fmt::format("{:#x}", loop->head), loop->name,
             line.substr(line.rfind(':') + 1), function.name, function.module, text_or_null(line)});
        table.rows.push_back({std::move(cells)});
    }
    section.table = std::move(table);
    return section;
}

Section untouched_section(const TimedCounts& counts, const Request& request) {
    Section section{.title = "Not counted"};
    Table table{"not_counted",
                {{"seconds", "Time", Style::seconds},
                 {"function", "Function", Style::symbol},
                 {"module"},
                 {"reason", "Why"}}};
    const auto is_listed = [](const TimedFunction& function) { return !function.is_counted(); };
    for (const TimedFunction* function : ranked(counts, counts.functions, request, is_listed, section)) {
        table.rows.push_back({{to_seconds(function->time.weight), function->name, function->module,
                               std::string(reason_text(function->not_counted))}});
    }
    section.table = std::move(table);
    return section;
}

void add_roof_sections(const TimedCounts& counts, Report& report) {
    Table data{"roofs", {{"name"}, {"value"}, {"unit"}, {"threads"}, {"vector_bits"}, {"working_set_bytes"}}};
    std::map<result::RoofKind, Cells> shown;
    uint32_t most_threads = 1;
    for (const result::Roof& roof : counts.roofs) {
        const double value = static_cast<double>(roof.per_second) / 1e9;
        const std::string unit = roof.is_bandwidth() ? "GB/s" : "GFLOP/s";
        const std::string name = roof_name(roof.kind);
        data.rows.push_back(
            {{roof.threads == 1 ? name : name + ", all threads", value, unit, uint64_t{roof.threads},
              uint64_t{roof.vector_bits}, roof.is_bandwidth() ? Value(roof.working_set) : Value()}});
        Cells& cells = shown.try_emplace(roof.kind, Cells{Value(), Value(), unit, name}).first->second;
        cells[roof.threads == 1 ? 0 : 1] = value;
        most_threads = std::max(most_threads, roof.threads);
    }
    Section section{.title = "Roofs of the machine"};
    section.table = {"",
                     {{"", "One thread", Style::real, "-"},
                      {"", most_threads == 1 ? "" : counted(most_threads, "thread"), Style::real, "-"},
                      {"", "Unit"},
                      {"", "Roof"}}};
    for (auto& [kind, cells] : shown) section.table->rows.push_back({std::move(cells)});
    if (counts.roofs.empty()) section.notes.push_back(warning("The roofs could not be measured."));
    if (std::ranges::any_of(counts.roofs, &result::Roof::was_busy)) {
        section.notes.push_back(
            warning("Other work took the CPUs while the roofs were measured, so they may be "
                    "wrong. The next collection measures them again."));
    }
    report.sections.push_back(std::move(section));
    report.sections.push_back({.table = std::move(data)});
}

Section heading(const Parts& parts, const Request& request) {
    Section section{"Roofline", {{"result", parts.name(), "Result"}}};
    if (const std::string terms = selection_terms(request.query); !terms.empty()) {
        section.facts.push_back(
            {.label = "Filter",
             .text = terms + ". It chooses the rows, whose figures are of the whole run."});
    }
    section.notes = run_query(parts, {.filters = request.query.filters, .time = request.query.time}).warnings;
    return section;
}

Section overview(const TimedCounts& counts) {
    Nanoseconds counted_time = 0;
    for (const TimedFunction& function : counts.functions)
        counted_time += function.is_counted() ? function.time.weight : 0;
    const double percent = percent_of(counted_time, counts.total_time);
    Section section{
        .facts = {{"runs_agree", counts.disagreement.empty()},
                  {"total_seconds", to_seconds(counts.total_time)},
                  {"counted_percent", counts.total_time == 0 ? Value() : Value(percent), "Counted",
                   fmt::format("functions with {} of the {} that were sampled", format_percent(percent),
                               format_duration(counts.total_time))}},
        .picture = roofline_chart(counts)};
    if (!counts.disagreement.empty()) section.notes.push_back(warning(counts.disagreement));
    return section;
}

Report make_roofline(const Parts& parts, const Request& request) {
    if (!request.query.keys.empty())
        throw Error("'report roofline' has its own tables, and takes no --group-by. --filter chooses rows.");
    if (!has_any_counts(parts))
        throw Error(parts.name() + " has no counts. Run: collect roofline -- COMMAND");
    if (parts.charging().mode != CallStackMode::all) {
        throw Error(
            "a function's counts leave out what it calls, so its time must too: leave out "
            "--call-stack-mode");
    }
    const TimedCounts counts = read_timed_counts(parts, request.query);
    Report report{"roofline",
                  {heading(parts, request), overview(counts), loop_section(counts, request),
                   function_section(counts, request), untouched_section(counts, request)}};
    add_roof_sections(counts, report);
    return with_source_files(std::move(report));
}

}  // namespace
}  // namespace sepia::analyzer::roofline

namespace sepia::features {

Feature roofline_report() {
    return {.reports = {{.name = "roofline",
                         .purpose = "Calls, trips, operations and bytes, against the machine's limits",
                         .make = analyzer::roofline::make_roofline,
                         .follows = "roofline",
                         .joining = analyzer::Joining::in_place_of_hottest,
                         .frames = analyzer::FrameView::native,
                         .browsing = {.title = "Roofline", .applies = analyzer::roofline::has_any_counts}}}};
}

}  // namespace sepia::features
