// The tables of branches, of source lines, and of indirect branches' targets.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/render/numbers.h"
#include "features/branches/report/tables.h"

namespace sepia::analyzer::branch_records {
namespace {

constexpr size_t kTargetsOfOneSiteInText = 4;

Value mispredicted_count(const Predictions& predictions) {
    return predictions.known == 0 ? Value() : Value(predictions.wrong);
}

Value percent_or_null(uint64_t part, uint64_t whole) {
    return whole == 0 ? Value() : Value(percent_of(part, whole));
}

// Within a function, its line says enough.
std::string target_text(const Sums& sums, const Branch& branch) {
    const Place& to = sums.places[branch.to];
    const Place& from = sums.places[branch.from];
    if (to.host != from.host) return sums.hosts[to.host].name;
    return to.line != 0 && from.line != 0 && to.file == from.file ? fmt::format("line {}", to.line)
                                                                  : short_line_of(to);
}

void add_target_columns(Table& table) {
    table.columns.insert(table.columns.end(),
                         {{"", "To", Style::symbol}, {"to_function"}, {"to_module"}, {"to_source_line"}});
}

void add_target_cells(const Sums& sums, const Branch& branch, Row& row) {
    const Place& to = sums.places[branch.to];
    row.cells.insert(row.cells.end(), {target_text(sums, branch), sums.hosts[to.host].name,
                                       sums.modules[to.module].row.name, text_or_null(source_line_of(to))});
}

}  // namespace

std::string hex_address(uint64_t address) {
    return fmt::format("{:#x}", address);
}

std::vector<Column> between_count_and_place(const std::vector<Column>& own) {
    std::vector<Column> columns{{"count", "Count", Style::count}, {"percent", "Share", Style::percent}};
    columns.insert(columns.end(), own.begin(), own.end());
    columns.insert(
        columns.end(),
        {{"function", "Function", Style::symbol}, {"module"}, {"source_line"}, {"", "At", Style::path}});
    return columns;
}

Row between_count_and_place(uint64_t count, double percent, const std::vector<Value>& own, const Sums& sums,
                            const Place& place) {
    Row row{{count, percent}};
    row.cells.insert(row.cells.end(), own.begin(), own.end());
    row.cells.insert(row.cells.end(), {place.function, sums.modules[place.module].row.name,
                                       text_or_null(source_line_of(place)), short_line_of(place)});
    return row;
}

Table branch_table(const Sums& sums, const Sites& sites) {
    Table table{.columns = between_count_and_place({{"from"},
                                                    {"to"},
                                                    {"kind"},
                                                    {"executions"},
                                                    {"taken_percent", "Taken", Style::percent},
                                                    {"mispredicted"},
                                                    {"mispredicted_percent", "Missed", Style::percent}})};
    add_target_columns(table);
    std::vector<std::pair<const Site*, const Branch*>> all;
    for (const Site& site : sites.all) {
        for (const uint32_t id : site.branches) all.emplace_back(&site, &sums.branches[id]);
    }
    std::ranges::stable_sort(all, std::greater{}, [](const auto& one) { return one.second->count; });
    for (const auto& [site, branch] : all) {
        const Place& from = sums.places[branch->from];
        // Only a conditional branch can be passed.
        const bool may_pass = site->kind == SiteKind::conditional ||
                              (site->kind == SiteKind::unknown && site->executions > site->exits);
        Row& row = table.rows.emplace_back(between_count_and_place(
            branch->count, percent_of(branch->count, sites.count),
            {hex_address(from.address), hex_address(sums.places[branch->to].address),
             text_or_null(kind_name(site->kind)), site->executions == 0 ? Value() : Value(site->executions),
             percent_or_null(site->exits, may_pass ? site->executions : 0),
             mispredicted_count(branch->predictions),
             percent_or_null(branch->predictions.wrong, branch->predictions.known)},
            sums, from));
        add_target_cells(sums, *branch, row);
    }
    return table;
}

Table line_table(const Sums& sums, const Sites& sites, bool only_mispredicted) {
    std::vector<Site> lines;
    std::map<std::tuple<uint32_t, std::string, std::string>, size_t> known;
    for (const Site& site : sites.all) {
        const Place& place = sums.places[site.place];
        const std::string line = source_line_of(place);
        const auto [entry, is_new] = known.try_emplace(
            {place.module, place.function, line.empty() ? hex_address(place.address) : line}, lines.size());
        if (is_new) lines.push_back({site.place});
        lines[entry->second].count += site.count;
        lines[entry->second].predictions += site.predictions;
    }
    std::ranges::stable_sort(lines, std::greater{},
                             [](const Site& line) { return std::pair(line.predictions.wrong, line.count); });
    Table table{"lines", between_count_and_place({{"mispredicted", "Mispredicted", Style::count},
                                                  {"mispredicted_percent", "Missed", Style::percent}})};
    for (const Site& line : lines) {
        if (only_mispredicted && line.predictions.wrong == 0) break;
        table.rows.push_back(
            between_count_and_place(line.count, percent_of(line.count, sites.count),
                                    {mispredicted_count(line.predictions),
                                     percent_or_null(line.predictions.wrong, line.predictions.known)},
                                    sums, sums.places[line.place]));
    }
    return table;
}

Table target_table(const Sums& sums, const Sites& sites, bool is_abridged) {
    Table table{"targets", between_count_and_place({{"from"}, {"to"}, {"kind"}, {"mispredicted"}})};
    add_target_columns(table);
    for (const Site& site : sites.all) {
        // The PLT and the GOT would crowd out the rest.
        if (!site.is_indirect() || (is_abridged && site.has_fixed_slot && site.branches.size() == 1))
            continue;
        const size_t shown = std::min(site.branches.size(), is_abridged ? kTargetsOfOneSiteInText : SIZE_MAX);
        for (const uint32_t id : std::span(site.branches).first(shown)) {
            const Branch& branch = sums.branches[id];
            const Place& from = sums.places[branch.from];
            Row& row = table.rows.emplace_back(between_count_and_place(
                branch.count, percent_of(branch.count, site.count),
                {hex_address(from.address), hex_address(sums.places[branch.to].address), kind_name(site.kind),
                 mispredicted_count(branch.predictions)},
                sums, from));
            add_target_cells(sums, branch, row);
        }
    }
    return table;
}

}  // namespace sepia::analyzer::branch_records
