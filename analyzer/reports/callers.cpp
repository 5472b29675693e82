#include "analyzer/reports/callers.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/counts/call_counts.h"
#include "analyzer/query/calls.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/columns.h"
#include "analyzer/reports/function_choice.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kCallRows = 15;
constexpr size_t kLinesInText = 4;
constexpr size_t kNamesInText = 5;

// The counted calls between the chosen functions and another; empty where there are no counts.
using CountOfCalls = std::function<std::optional<uint64_t>(uint32_t other)>;

class CallTables {
public:
    CallTables(const Profile& profile, const Calls& calls, const Request& request)
        : profile_(profile), series_(profile.series.front()), calls_(calls), request_(request) {}

    Section callers(const CountOfCalls& count) const {
        return section_of(calls_.callers, "Callers", kMainTable, "caller", count);
    }
    Section callees(const CountOfCalls& count) const {
        return section_of(calls_.callees, "Callees", "callees", "callee", count);
    }

    // For JSON. Text has these below their callers.
    Section call_sites() const {
        Table table{"call_sites", {{"function"}, {"source_file"}, {"source_line"}, amount_column("")}};
        for (const Call& call : calls_.callers) {
            for (const CallLine& line : call.lines) {
                table.rows.push_back({{name_of(call), path_of(line), uint64_t{line.line},
                                       weight_value(series_, line.amount.weight)}});
            }
        }
        return {.table = std::move(table)};
    }

private:
    // Its key is the bare unit, such as "seconds".
    Column amount_column(const std::string& title) const {
        Column column = weight_column(series_, "", title);
        column.key.erase(0, 1);
        return column;
    }

    const result::Function* function_of(const Call& call) const {
        const uint32_t id = profile_.frames[call.frame].function;
        return id == kNone ? nullptr : &profile_.functions[id].row;
    }

    std::string label_of(const Call& call) const {
        const Frame& frame = profile_.frames[call.frame];
        if (frame.function != kNone) return profile_.functions[frame.function].label;
        return frame.kind == FrameKind::group ? "[no caller]" : frame_label(profile_, call.frame);
    }

    std::string name_of(const Call& call) const {
        return function_of(call) == nullptr ? label_of(call) : function_of(call)->name;
    }

    std::string path_of(const CallLine& line) const {
        return line.file == kNone ? "" : profile_.files[line.file];
    }

    std::string place_of(const CallLine& line) const {
        return fmt::format("{}:{}", os::base_name(path_of(line)), line.line);
    }

    Row row_of(const Call& call, bool lists_lines) const {
        const uint32_t module = profile_.frames[call.frame].module;
        const CallLine* line = call.lines.empty() ? nullptr : &call.lines.front();
        return {{percent_of(call.amount.weight, calls_.total.weight),
                 weight_value(series_, call.amount.weight), call.amount.samples,
                 weight_value(series_, call.share.weight), call.is_recursive, name_of(call),
                 function_of(call) == nullptr ? Value() : Value(function_of(call)->full_name),
                 line == nullptr ? Value() : Value(path_of(*line)),
                 line == nullptr ? Value() : Value(uint64_t{line->line}),
                 module == kNone ? Value() : Value(profile_.modules[module].label),
                 line == nullptr ? ""
                 : lists_lines   ? counted(call.lines.size(), "line")
                                 : place_of(*line),
                 label_of(call) + (call.is_recursive ? " (recursive)" : "")}};
    }

    void add_line_rows(const Call& call, Table& table) const {
        const size_t most = request_.is_abridged_text() ? kLinesInText : call.lines.size();
        for (const CallLine& line : std::span(call.lines).first(std::min(most, call.lines.size()))) {
            std::vector<Value> cells(table.columns.size());
            cells[0] = percent_of(line.amount.weight, calls_.total.weight);
            cells[1] = weight_value(series_, line.amount.weight);
            cells[cells.size() - 2] = place_of(line);
            cells.back() = "  from this line";
            table.rows.push_back({std::move(cells)});
        }
    }

    Section section_of(const std::vector<Call>& calls, const char* title, const char* key, const char* noun,
                       const CountOfCalls& count) const {
        std::vector<Column> weights;
        add_weight_columns(series_, "", "Share", weights);
        const bool has_lines =
            std::ranges::any_of(calls, [](const Call& call) { return !call.lines.empty(); });
        Table table{key,
                    {{"percent", "Share", Style::percent},
                     amount_column(weights.back().title),
                     {"samples"},
                     weight_column(series_, "exclusive", ""),
                     {"recursive"},
                     {"function"},
                     {"full_name"},
                     {"source_file"},
                     {"source_line"},
                     {"module", "Module"},
                     {"", has_lines ? "Called at" : "", Style::path},
                     {"", "Function", Style::symbol}}};
        constexpr size_t kCallsColumn = 3;
        if (count)
            table.columns.insert(table.columns.begin() + kCallsColumn, {"calls", "Calls", Style::count});
        const size_t shown = std::min<uint64_t>(calls.size(), request_.row_limit(kCallRows));
        for (const Call& call : std::span(calls).first(shown)) {
            const bool lists_lines = request_.format == Format::text && call.lines.size() > 1;
            std::vector<Value>& cells = table.rows.emplace_back(row_of(call, lists_lines)).cells;
            if (count)
                cells.insert(cells.begin() + kCallsColumn,
                             value_or_null(count(profile_.frames[call.frame].function)));
            if (lists_lines) add_line_rows(call, table);
        }
        Section section{.title = title, .table = std::move(table)};
        if (shown < calls.size()) {
            section.notes.push_back(
                {fmt::format("Left out: {}. --limit 0 shows all.",
                             counted(calls.size() - shown, std::string("lighter ") + noun))});
        }
        return section;
    }

    const Profile& profile_;
    const Series& series_;
    const Calls& calls_;
    const Request& request_;
};

void add_function_facts(const Profile& profile, const std::vector<uint32_t>& functions, const Calls& calls,
                        std::vector<Fact>& facts) {
    const Series& series = profile.series.front();
    std::vector<std::string> names;
    std::vector<std::string> shown;
    for (const uint32_t id : functions) {
        const auto& [row, label] = profile.functions[id];
        names.push_back(label);
        if (shown.size() < kNamesInText) shown.push_back(label + " in " + profile.modules[row.module].label);
    }
    if (shown.size() < names.size()) shown.push_back(fmt::format("and {} more", names.size() - shown.size()));
    facts.push_back({"functions", names, "Function",
                     text::join(shown, ", ") + (names.size() > 1 ? ", taken together" : "")});
    const auto add = [&](const char* key, const char* label, Amount amount, uint64_t whole, const char* of) {
        const Column column = weight_column(series, key, "");
        const Value value = weight_value(series, amount.weight);
        facts.push_back({column.key, value, label,
                         fmt::format("{}, {} of {}", format_value(value, column.style),
                                     format_percent(percent_of(amount.weight, whole)), of)});
    };
    add("function_total", "With callees", calls.total, series.selected.weight, "the total");
    add("function_self", "Its own", calls.self, calls.total.weight, "that");
    add("recursive", calls.recursive.samples == 0 ? "" : "In recursion", calls.recursive, calls.total.weight,
        "its time with callees");
}

}  // namespace

Report callers_report(const Parts& parts, const Request& request, const FunctionPattern& own) {
    if (!request.query.keys.empty())
        throw Error("'report callers' takes no --group-by. Use --filter to choose a thread or a process.");
    Query query = request.query;
    query.keys = {Key::function, Key::source_line};
    const Profile profile = run_query(parts, query);
    const std::vector<uint32_t> functions = choose_one_function(profile, own.pattern);
    const Calls calls = calls_of(profile, profile.series.front(), functions);

    Section overview = heading("Callers and callees", parts, profile);
    if (!functions.empty()) add_function_facts(profile, functions, calls, overview.facts);
    CountOfCalls from_caller;
    CountOfCalls to_callee;
    const std::optional<CallCounts> counts = functions.empty() ? std::nullopt : count_calls(parts, profile);
    if (counts) {
        const std::optional<uint64_t> total = counts->calls_of(functions);
        overview.facts.push_back({"calls", value_or_null(total), "Calls", total ? "" : "not counted"});
        from_caller = [&](uint32_t other) { return counts->calls_between({&other, 1}, functions); };
        to_callee = [&](uint32_t other) { return counts->calls_between(functions, {&other, 1}); };
    }
    Section closing;
    if (calls.recursive.samples != 0) {
        closing.notes.push_back(
            {"A recursive call lies within another call of the same function, so the rows overlap, and add "
             "up "
             "to more than 100%. A sample counts once in each row."});
    }
    if (std::ranges::any_of(calls.callers, [&profile](const Call& call) {
            return profile.frames[call.frame].kind == FrameKind::truncated;
        })) {
        closing.notes.push_back(
            {"[truncated] stands for callers that were not recorded. 'sepia report summary' "
             "says why."});
    }
    const CallTables tables(profile, calls, request);
    return {"callers",
            {std::move(overview), tables.callers(from_caller), tables.callees(to_callee), tables.call_sites(),
             std::move(closing)}};
}

}  // namespace sepia::analyzer
