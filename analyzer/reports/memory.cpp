#include "analyzer/reports/memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/metrics/memory_accesses.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/columns.h"
#include "common/os/error.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kAccessRows = 10;
constexpr uint64_t kFewLoads = 100;

Value percent_or_null(double part, double whole) {
    return whole > 0 ? Value(100 * part / whole) : Value();
}

Value mean_latency(const AccessSums& sums) {
    return sums.timed_loads > 0 ? Value(sums.latency / sums.timed_loads) : Value();
}

// The levels are in the order of pmu::MemoryLevel.
std::vector<Column> sum_columns(bool shows_levels) {
    const auto title = [shows_levels](const char* text) { return shows_levels ? text : ""; };
    return {{"latency_percent", "Latency", Style::percent, "-"},
            {"mean_latency_cycles", "Cycles", Style::real, "-"},
            {"samples", "Samples", Style::count},
            {"load_samples", "", Style::count},
            {"store_samples", "", Style::count},
            {"l1_percent", title("L1"), Style::percent, "-"},
            {"fill_buffer_percent", title("Fill"), Style::percent, "-"},
            {"l2_percent", title("L2"), Style::percent, "-"},
            {"l3_percent", title("L3"), Style::percent, "-"},
            {"dram_percent", title("DRAM"), Style::percent, "-"},
            {"remote_percent", title("Remote"), Style::percent, "-"},
            {"other_percent", "", Style::percent},
            {"modified_elsewhere_percent", "", Style::percent},
            {"tlb_miss_percent", "", Style::percent}};
}

std::vector<Value> sum_cells(const AccessSums& sums, const AccessSums& total) {
    std::vector<Value> cells{percent_or_null(sums.latency, total.latency), mean_latency(sums), sums.samples,
                             sums.load_samples, sums.store_samples};
    for (const double loads : sums.from_level) cells.push_back(percent_or_null(loads, sums.loads));
    cells.push_back(percent_or_null(sums.modified_elsewhere, sums.loads));
    cells.push_back(percent_or_null(sums.tlb_misses, sums.loads));
    return cells;
}

// A row for each of the entries that waited longest; `add_keys` names it.
template <class Map, class AddKeys>
Section ranked_section(const Map& entries, const AccessSums& total, const Request& request, Table table,
                       AddKeys add_keys) {
    std::vector<const typename Map::value_type*> ranked;
    ranked.reserve(entries.size());
    for (const auto& entry : entries) ranked.push_back(&entry);
    std::stable_sort(ranked.begin(), ranked.end(), [](const auto* one, const auto* other) {
        return std::pair(one->second.latency, one->second.samples) >
               std::pair(other->second.latency, other->second.samples);
    });
    ranked.resize(std::min<uint64_t>(ranked.size(), request.row_limit(kAccessRows)));
    for (const auto* entry : ranked) {
        table.rows.push_back({sum_cells(entry->second, total)});
        add_keys(entry->first, table.rows.back().cells);
    }
    if (ranked.empty() && request.format == Format::text) return {};
    Section section{.table = std::move(table)};
    if (ranked.size() < entries.size()) {
        section.notes.push_back({fmt::format("Left out: {}. --limit 0 shows all.",
                                             counted(entries.size() - ranked.size(), "more row"))});
    }
    return section;
}

Section code_section(const Parts& parts, const Query& query, const AccessSums& total, const Request& request,
                     Table table) {
    const AccessesByCode code = accesses_by_code(parts, query);
    add_key_columns(query, Layout::flat, table.columns);
    return ranked_section(code.rows, total, request, std::move(table),
                          [&](auto& key, std::vector<Value>& cells) {
                              add_key_cells(code.profile, Layout::flat, key.first, key.second, cells);
                          });
}

Section contention_section(const AccessesByData& data, const Request& request) {
    Table table{.key = "contended_lines",
                .columns = {{"transfers", "Transfers", Style::count},
                            {"mean_latency_cycles", "Cycles", Style::real, "-"},
                            {"threads", "Threads", Style::count},
                            {"sharing", "Sharing", Style::text},
                            {"pid", "", Style::count},
                            {"address", "Line", Style::text},
                            {"offsets", "", Style::text},
                            {"variables", "", Style::text},
                            {"functions", "", Style::text},
                            {"", "Variables", Style::symbol},
                            {"", "Functions", Style::symbol}}};
    for (const ContendedLine& line : data.contended) {
        if (table.rows.size() == request.row_limit(kAccessRows)) break;
        std::vector<std::string> offsets;
        for (const auto& [offset, threads] : line.threads_by_offset)
            offsets.push_back(std::to_string(offset));
        const std::vector<std::string> variables(line.variables.begin(), line.variables.end());
        const std::vector<std::string> functions(line.functions.begin(), line.functions.end());
        table.rows.push_back({{line.transfers, mean_latency(line.sums), uint64_t{line.threads.size()},
                               line.is_false_sharing() ? "false" : "true", uint64_t{line.pid},
                               fmt::format("{:#x}", line.address), offsets, variables, functions,
                               text::join(variables, ", "), text::join(functions, ", ")}});
    }
    if (table.rows.empty() && request.format == Format::text) return {};
    Section section{.title = "Cache lines that threads contend for", .table = std::move(table)};
    if (std::any_of(data.contended.begin(), data.contended.end(),
                    [](auto& line) { return line.is_false_sharing(); })) {
        section.notes.push_back(
            {"In false sharing, the threads use different data in one line. Give each its own "
             "line, as with alignas(64)."});
    }
    return section;
}

}  // namespace

Report memory_report(const Parts& parts, const Request& request) {
    const AccessesByData data = accesses_by_data(parts, request.query);
    bool sampled_memory = data.has_memory_samples;
    parts.for_each(
        [&](const result::Part& part) { sampled_memory |= part.run.traits.has(result::Trait::memory); });
    if (!sampled_memory) {
        throw Error(
            fmt::format("{} holds no samples of memory accesses. Make a result with 'collect memory-access'.",
                        parts.name()));
    }
    const AccessSums& total = data.total;
    Section heading{
        .title = "Memory accesses",
        .facts = {{"result", parts.name(), "Result"},
                  {"samples", total.samples, "Samples",
                   fmt::format("{}, with {} and {}", format_count(total.samples),
                               counted(total.load_samples, "load"), counted(total.store_samples, "store"))},
                  {"load_samples", total.load_samples},
                  {"store_samples", total.store_samples},
                  {"mean_latency_cycles", mean_latency(total), "Latency",
                   total.timed_loads > 0
                       ? fmt::format("{:.0f} cycles for a sampled load", total.latency / total.timed_loads)
                       : "not measured"}}};
    if (total.load_samples < kFewLoads)
        heading.notes.push_back(
            {"There are too few loads to rank. Run for longer, or raise -F.", Severity::warning});
    for (const auto& [path, why] : parts.left_out())
        heading.notes.push_back(warning("The figures lack one part of this result, since " + why));
    Report report{"memory", {std::move(heading)}};

    Query query = request.query;
    if (query.keys.empty()) query.keys = {Key::function};
    report.sections.push_back(code_section(parts, query, total, request, {.columns = sum_columns(true)}));
    if (request.query.keys.empty()) {
        query.keys.push_back(Key::source_line);
        report.sections.push_back(code_section(parts, query, total, request, {"lines", sum_columns(false)}));
        report.sections.back().title = "By source line";
    }

    Table variables{"variables", sum_columns(true)};
    variables.columns.push_back({"variable", "Variable", Style::symbol});
    report.sections.push_back(
        ranked_section(data.variables, total, request, std::move(variables),
                       [](auto& name, std::vector<Value>& cells) { cells.emplace_back(name); }));
    report.sections.back().title = "By global variable";
    report.sections.push_back(contention_section(data, request));
    return report;
}

}  // namespace sepia::analyzer
