// -report, as `sepia report`: in VTune's columns where VTune has that report, and otherwise as it is.
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/commands/entries.h"
#include "cli/commands/query_options.h"
#include "cli/vtune/actions.h"
#include "cli/vtune/columns.h"
#include "cli/vtune/paths.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::cli::vtune {
namespace {

enum class Shape : uint8_t {
    flat,  // Its rows may be sorted, and matched with another result's.
    tree,
    overview,  // Its text is Sepia's own, below VTune's times. Two results give a diff.
};

// A report of Sepia that VTune has columns for.
struct Kind {
    std::string_view name;
    Sheet (*arrange)(const analyzer::Report&, const Layout&);
    Shape shape;

    bool is_flat() const { return shape == Shape::flat; }
};

constexpr Kind kKinds[] = {
    {"hotspots", hotspots_sheet, Shape::flat},   {"hw-events", hw_events_sheet, Shape::flat},
    {"top-down", top_down_sheet, Shape::tree},   {"callstacks", callstacks_sheet, Shape::tree},
    {"summary", summary_sheet, Shape::overview},
};

const Kind* find_kind(std::string_view name) {
    const Kind* kind = std::ranges::find(kKinds, name, &Kind::name);
    return kind == std::end(kKinds) ? nullptr : kind;
}

// With its own options at their defaults.
analyzer::ReportMaker::Function maker_of(const Kind& kind) {
    const std::vector<analyzer::ReportEntry> entries = report_entries();
    Options unset;
    return entries[choose("report", std::string(kind.name), texts_of(words_of(entries)))].make.bind(unset);
}

// VTune writes a thread as "name (TID: 12)" and a CPU as "cpu_3", and allows spaces around the sign.
std::string translate_filter(std::string_view typed) {
    const size_t equals = typed.find('=');
    if (equals == std::string_view::npos || equals == 0)
        throw Error(fmt::format("-filter takes COLUMN=VALUE or COLUMN!=VALUE, not '{}'", typed));
    const bool negated = typed[equals - 1] == '!';
    const std::string_view column = typed.substr(0, equals - (negated ? 1 : 0));
    const std::string_view key = text::trim(column) == "stack" ? "stack" : grouping_named(column).key;
    std::string_view value = text::trim(typed.substr(equals + 1));
    constexpr std::string_view kTid = "(TID: ";
    if (const size_t tid = value.rfind(kTid);
        key == "thread" && tid != std::string_view::npos && value.ends_with(')'))
        value = value.substr(tid + kTid.size(), value.size() - tid - kTid.size() - 1);
    if (key == "cpu" && value.starts_with("cpu_")) value.remove_prefix(4);
    return fmt::format("--filter={}{}={}", key, negated ? "!" : "", value);
}

// The options that `sepia report` and `sepia diff` have in common.
Arguments selection(const Invocation& invocation) {
    Arguments arguments = invocation.own_options;
    for (const std::string& filter : invocation.all("filter")) arguments.push_back(translate_filter(filter));
    invocation.forward("time-filter", "time-filter", arguments);
    invocation.forward("inline-mode", "inline", arguments);
    invocation.forward("call-stack-mode", "call-stack-mode", arguments);
    invocation.forward("report-output", "output", arguments);
    if (plain_value(invocation.last("show-as").value_or("")) == "samples")
        arguments.emplace_back("--weight=samples");
    return arguments;
}

Layout layout_of(const Invocation& invocation) {
    Layout layout;
    for (const std::string& name : invocation.items("group-by")) {
        if (name != "callstack") layout.groupings.push_back(grouping_named(name));
    }
    if (layout.groupings.empty()) layout.groupings.push_back(grouping_named("function"));
    layout.as_percent = choose("-show-as value", invocation.last("show-as").value_or("values"),
                               {"values", "percent", "samples"}) == 1;
    return layout;
}

std::string delimiter_of(const Invocation& invocation) {
    std::string typed = invocation.last("csv-delimiter").value_or("tab");
    constexpr std::pair<std::string_view, const char*> kNames[] = {
        {"comma", ","}, {"tab", "\t"}, {"\\t", "\t"}, {"semicolon", ";"}, {"colon", ":"}, {"space", " "}};
    for (const auto& [name, delimiter] : kNames) {
        if (text::lower_case(typed) == name) return delimiter;
    }
    if (typed.empty() || typed.find_first_of("\"\r\n.") != std::string::npos)
        throw Error(fmt::format(
            "-csv-delimiter takes comma, tab, semicolon, colon or a sign such as |, not '{}'", typed));
    return typed;
}

void refuse_flags(const Invocation& invocation, std::initializer_list<const char*> names,
                  const std::string& where) {
    for (const char* name : names) {
        if (invocation.last(name)) throw Error(fmt::format("-{} is not supported {}", name, where));
    }
}

// For what VTune has no columns for, or scripts do not parse.
int pass_on(const Invocation& invocation, std::string name, const std::string& format,
            const std::vector<std::string>& results) {
    refuse_flags(invocation, {"column", "sort-asc", "sort-desc"}, "for this report and format");
    if (invocation.last("csv-delimiter") && delimiter_of(invocation) != ",")
        throw Error("-csv-delimiter is not supported for this report, which has commas");
    if (invocation.last("show-as") == "percent") warn("-show-as has no effect on this report.");
    Arguments arguments = selection(invocation);
    if (format != "html" && format != "text") arguments.push_back("--format=" + format);
    invocation.forward("limit", "limit", arguments);
    const Kind* kind = find_kind(name);
    if (kind != nullptr && kind->shape == Shape::overview && results.size() == 2 && format != "html") {
        arguments.insert(arguments.end(), {results[1], results[0]});
        invocation.explain("diff", arguments);
        return diff_command()(arguments);
    }
    if (const auto object = invocation.last("source-object")) {
        if (!object->starts_with("function="))
            throw Error("-source-object is supported only as function=NAME");
        name = "source";
        for (const std::string& key : invocation.items("group-by")) {
            if (choose("grouping of -source-object", key, {"source-line", "address", "basic-block"}) != 0)
                name = "asm";
        }
        arguments.push_back("--" + *object);
        for (const std::string& directory : search_directories(invocation, "source-search-dir"))
            arguments.push_back("--search-dir=" + directory);
    } else {
        for (const std::string& key : invocation.items("group-by"))
            arguments.push_back(fmt::format("--group-by={}", grouping_named(key).key));
    }
    if (results.size() == 2)
        throw Error("two results are supported for the summary, hotspots and hw-events reports");
    arguments.insert(arguments.begin(), format == "html" ? "html" : name);
    if (!results.front().empty()) arguments.insert(arguments.end(), {"-r", results.front()});
    invocation.explain("report", arguments);
    return report_command()(arguments);
}

void shape(const Invocation& invocation, const Kind& kind, Sheet& sheet) {
    if (!kind.is_flat())
        refuse_flags(invocation, {"sort-asc", "sort-desc"}, fmt::format("for {}", kind.name));
    sort_rows(invocation.items("sort-asc"), true, sheet);
    sort_rows(invocation.items("sort-desc"), false, sheet);
    if (invocation.last("column")) keep_columns(invocation.items("column"), sheet);
}

void write_summary(const analyzer::Report& report, analyzer::Output& output) {
    for (const analyzer::Row& row : summary_sheet(report, {}).rows) {
        if (const auto* seconds = std::get_if<double>(&row.cells[2])) {
            output.write(fmt::format("{:{}}{}: {:.3f}s\n", "", 4 * std::get<uint64_t>(row.cells[0]),
                                     std::get<std::string>(row.cells[1]), *seconds));
        }
    }
    output.write("\n");
    analyzer::render(report, analyzer::Format::text, output);
}

int print_sheet(const Invocation& invocation, const Kind& kind, bool is_csv,
                const std::vector<std::string>& results) {
    const Layout layout = layout_of(invocation);
    const std::string delimiter = delimiter_of(invocation);
    const bool is_text_summary = kind.shape == Shape::overview && !is_csv;
    analyzer::Request request{.format = is_text_summary ? analyzer::Format::text : analyzer::Format::csv};
    Paths paths;
    uint64_t limit = 0;
    Options options;
    add_query_options(options, paths, request.query);
    options.number("limit", "N", "", limit);
    Arguments arguments = selection(invocation);
    invocation.forward("limit", "limit", arguments);
    parse_arguments({"sepia -report", "KIND [options]"}, options, arguments);
    for (const Grouping& grouping : layout.groupings) {
        analyzer::add_keys(grouping.key, request.query);
        arguments.push_back(fmt::format("--group-by={}", grouping.key));
    }
    if (!kind.is_flat() && limit != 0) request.limit = limit;
    invocation.explain(fmt::format("report {}", kind.name), arguments);

    std::vector<Sheet> sheets;
    for (const std::string& result : results) {
        const analyzer::Parts parts = paths.open(result);
        const analyzer::Report report = parts.despite_damage([&] { return maker_of(kind)(parts, request); });
        if (is_text_summary) {
            refuse_flags(invocation, {"column", "sort-asc", "sort-desc"}, "for summary");
            analyzer::Output output(paths.output);
            write_summary(report, output);
            return 0;
        }
        for (const analyzer::Section& section : report.sections)
            analyzer::print_warnings(section.notes, STDERR_FILENO);
        sheets.push_back(kind.arrange(report, layout));
    }
    Sheet sheet = sheets.size() == 2 ? difference(sheets[0], sheets[1]) : std::move(sheets[0]);
    shape(invocation, kind, sheet);
    if (kind.is_flat() && limit != 0 && limit < sheet.rows.size()) sheet.rows.resize(limit);
    analyzer::Output output(paths.output);
    is_csv ? write_csv(sheet, delimiter, output) : write_text(sheet, output);
    output.finish();
    return 0;
}

}  // namespace

int report(const Invocation& invocation) {
    if (invocation.last("group-by") == "?" || invocation.last("filter") == "?") {
        fmt::print("{}\n", text::join(grouping_names(), "\n"));
        return 0;
    }
    const std::string name = text::lower_case(*invocation.last("report"));
    const std::vector<std::string> formats{"text", "csv", "html", "json"};
    // A delimiter alone asks for CSV.
    const std::string& format = formats[choose(
        "or unsupported -format",
        invocation.last("format").value_or(invocation.last("csv-delimiter") ? "csv" : "text"), formats)];
    const std::vector<std::string> results = existing_results(invocation);
    for (const std::string& result : results) {
        if (invocation.last("search-dir")) finalize(invocation, result, true);
    }
    const Kind* kind = find_kind(name);
    const bool has_columns = kind != nullptr && (format == "text" || format == "csv") &&
                             !invocation.last("source-object") && (results.size() == 1 || kind->is_flat());
    return has_columns ? print_sheet(invocation, *kind, format == "csv", results)
                       : pass_on(invocation, name, format, results);
}

}  // namespace sepia::cli::vtune
