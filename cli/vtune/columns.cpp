#include "cli/vtune/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/nearest.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

using analyzer::Report;
using analyzer::Row;
using analyzer::Style;
using analyzer::Table;
using analyzer::Value;

constexpr Grouping kGroupings[] = {
    {"function", "Function", "function", "function"},
    {"function-full", "Function (Full)", "function", "full_name"},
    {"source-function", "Source Function", "function", "function"},
    {"module", "Module", "module", "module"},
    {"source-file", "Source File", "source-file", "source_file"},
    {"source-line", "Source Line", "source-line", "source_line"},
    {"process", "Process", "process", "process"},
    {"process-id", "PID", "process", "pid"},
    {"thread", "Thread", "thread", "thread"},
    {"thread-id", "TID", "thread", "tid"},
    {"thread-name", "Thread Name", "thread-name", "thread"},
    {"cpuid", "Logical Core", "cpu", "cpu"},
    {"cpu", "Logical Core", "cpu", "cpu"},
    {"task", "Task Type", "task", "task"},
    {"cgroup", "Cgroup", "cgroup", "cgroup"},
    {"rank", "MPI Rank", "rank", "rank"},
};

// What follows the figures, as far as the report has it.
constexpr std::pair<const char*, const char*> kAttributes[] = {
    {"Module", "module"},
    {"Function (Full)", "full_name"},
    {"Source File", "source_file"},
    {"Start Address", "start_address"},
    {"PID", "pid"},
    {"TID", "tid"},
};

const Table& main_table(const Report& report) {
    for (const analyzer::Section& section : report.sections) {
        if (section.table && section.table->key == analyzer::kMainTable) return *section.table;
    }
    throw Error(fmt::format("this result has no samples. See 'sepia report {}'.", report.name));
}

Value fact(const Report& report, std::string_view key) {
    for (const analyzer::Section& section : report.sections) {
        for (const analyzer::Fact& entry : section.facts) {
            if (entry.key == key) return entry.value;
        }
    }
    return {};
}

std::optional<size_t> index_of(const Table& table, std::string_view key) {
    for (size_t index = 0; index < table.columns.size(); ++index) {
        if (table.columns[index].key == key) return index;
    }
    return std::nullopt;
}

Value cell(const Table& table, const Row& row, std::string_view key) {
    const auto index = index_of(table, key);
    Value value = index ? row.cells[*index] : Value();
    const auto* text = std::get_if<std::string>(&value);
    if (key == "source_file" && text != nullptr) return os::base_name(*text);
    if (key == "cpu" && index) return fmt::format("cpu_{}", std::get<uint64_t>(value));
    if (key == "thread" && text != nullptr && index_of(table, "tid"))
        return fmt::format("{} (TID: {})", *text, std::get<uint64_t>(cell(table, row, "tid")));
    if (key == "full_name" && (text == nullptr || text->empty())) return cell(table, row, "function");
    return value;
}

// `side` is "self" or "total". The column's key is that of its cells in the report.
analyzer::Column weight_column(const Report& report, const std::string& side, const char* suffix,
                               bool as_percent) {
    const bool is_time = index_of(main_table(report), side + "_seconds").has_value();
    if (index_of(main_table(report), side + "_bytes")) {
        return {side + (as_percent ? "_percent" : "_bytes"), std::string("Memory Consumption") + suffix,
                as_percent ? Style::percent : Style::count};
    }
    const Value event = fact(report, "event");
    const auto* name = std::get_if<std::string>(&event);
    const std::string title = is_time ? "CPU Time" : "Hardware Event Count:" + (name == nullptr ? "" : *name);
    if (as_percent) return {side + "_percent", title + suffix, Style::percent};
    return {side + (is_time ? "_seconds" : "_count"), title + suffix,
            is_time ? Style::seconds : Style::count};
}

void add_attributes(const Table& table, Sheet& sheet) {
    for (const auto& [title, key] : kAttributes) {
        const bool is_there =
            std::any_of(sheet.columns.begin(), sheet.columns.end(),
                        [wanted = key](const auto& column) { return column.key == wanted; });
        if (!is_there && index_of(table, key)) sheet.columns.push_back({key, title});
    }
}

Sheet flat_sheet(const Table& table, const Layout& layout, const std::vector<analyzer::Column>& figures) {
    Sheet sheet{.keys = layout.groupings.size()};
    for (const Grouping& grouping : layout.groupings)
        sheet.columns.push_back({grouping.field, grouping.title});
    sheet.columns.insert(sheet.columns.end(), figures.begin(), figures.end());
    add_attributes(table, sheet);
    for_each_row(table, [&](const Row& row) {
        if (cell(table, row, "samples") == Value(uint64_t{0})) return true;  // A mere caller.
        Row& shown = sheet.rows.emplace_back();
        for (const analyzer::Column& column : sheet.columns)
            shown.cells.push_back(cell(table, row, column.key));
        return true;
    });
    return sheet;
}

}  // namespace

std::vector<std::string> grouping_names() {
    std::vector<std::string> names;
    for (const Grouping& grouping : kGroupings) names.emplace_back(grouping.name);
    return names;
}

const Grouping& grouping_named(std::string_view typed) {
    const std::string name = text::lower_case(text::trim(typed));
    for (const Grouping& grouping : kGroupings) {
        if (name == grouping.name || name == text::lower_case(grouping.title)) return grouping;
    }
    throw Error(text::unknown_name("or unsupported column", typed, grouping_names()));
}

Sheet hotspots_sheet(const Report& report, const Layout& layout) {
    std::vector<analyzer::Column> figures{weight_column(report, "self", "", layout.as_percent)};
    if (index_of(main_table(report), "calls")) figures.push_back({"calls", "Call Count", Style::count});
    return flat_sheet(main_table(report), layout, figures);
}

Sheet hw_events_sheet(const Report& report, const Layout& layout) {
    const Table& table = main_table(report);
    if (index_of(table, "status")) throw Error("this result has only totals. See 'sepia report hw-events'.");
    std::vector<analyzer::Column> events;
    for (const analyzer::Column& column : table.columns) {
        if (column.style == Style::count)
            events.push_back({column.key, "Hardware Event Count:" + column.key, Style::count});
    }
    return flat_sheet(table, layout, events);
}

Sheet top_down_sheet(const Report& report, const Layout& layout) {
    const Table& table = main_table(report);
    Sheet sheet{{{index_of(table, "function") ? "function" : "name", "Function Stack"},
                 weight_column(report, "total", ":Total", true),
                 weight_column(report, "self", ":Self", layout.as_percent)}};
    add_attributes(table, sheet);
    Row total{{"Total", 100.0, 0.0}};
    total.cells.resize(sheet.columns.size());
    sheet.rows.push_back(std::move(total));
    for_each_row(table, [&](const Row& row) {
        Row& shown = sheet.rows.emplace_back(Row{.depth = row.depth + 1});
        for (const analyzer::Column& column : sheet.columns)
            shown.cells.push_back(cell(table, row, column.key));
        // A level that is a thread or a process has its name only in the last cell.
        if (std::holds_alternative<std::monostate>(shown.cells.front()))
            shown.cells.front() = row.cells.back();
        return true;
    });
    return sheet;
}

Sheet callstacks_sheet(const Report& report, const Layout& layout) {
    const Table& table = main_table(report);
    Sheet sheet{
        {{"", "Function"}, {"", "Function Stack"}, weight_column(report, "self", "", layout.as_percent)},
        {},
        2};
    for_each_row(table, [&](const Row& row) {
        const auto stack = std::get<std::vector<std::string>>(cell(table, row, "stack"));
        for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
            sheet.rows.push_back(frame == stack.rbegin()
                                     ? Row{{*frame, "", cell(table, row, sheet.columns[2].key)}}
                                     : Row{{"", *frame, Value()}});
        }
        return true;
    });
    return sheet;
}

Sheet summary_sheet(const Report& report, const Layout& /*layout*/) {
    constexpr std::tuple<uint64_t, const char*, const char*> kMetrics[] = {
        {0, "Elapsed Time", "elapsed_seconds"}, {1, "CPU Time", "cpu_seconds"},
        {0, "Computer Name", "host"},           {0, "Operating System", "kernel"},
        {0, "Collector Type", "backend"},
    };
    Sheet sheet{{{"", "Hierarchy Level"}, {"", "Metric Name"}, {"", "Metric Value", Style::seconds}}, {}, 2};
    for (const auto& [level, name, key] : kMetrics) sheet.rows.push_back({{level, name, fact(report, key)}});
    return sheet;
}

}  // namespace sepia::cli::vtune
