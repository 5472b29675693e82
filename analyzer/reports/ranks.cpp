#include "analyzer/reports/ranks.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/numbers.h"
#include "analyzer/reports/columns.h"
#include "analyzer/reports/hotspots.h"
#include "analyzer/reports/rank_columns.h"

namespace sepia::analyzer {
namespace {

constexpr uint64_t kTextRanks = 16;
constexpr uint64_t kRankRows = 10;

Section rank_section(const RankedProfile& ranked, const Request& request) {
    const Series& series = ranked.profile.series.front();
    std::vector<RankFigures> ranks = ranked.ranks;
    std::stable_sort(ranks.begin(), ranks.end(), [](const auto& one, const auto& other) {
        return one.computing.weight > other.computing.weight;
    });
    Section section{.title = "By rank, the slowest first"};
    if (const uint64_t limit = request.row_limit(kTextRanks); ranks.size() > limit) {
        section.notes.push_back(
            {fmt::format("Left out: {} between the slowest and the quickest. --limit 0 shows all.",
                         counted(ranks.size() - limit, "rank"))});
        ranks.erase(ranks.begin() + (limit + 1) / 2, ranks.end() - limit / 2);
    }
    Table& table = section.table.emplace();
    table.columns = {{"rank", "Rank", Style::count},
                     weight_column(series, "computing", "Computing"),
                     weight_column(series, "mpi", "In MPI"),
                     {"mpi_percent", "Share", Style::percent},
                     weight_column(series, "mpi_helpers", "Its helpers"),
                     {"elapsed_seconds", "Elapsed", Style::seconds},
                     {"exit_status"},
                     {"host", "Host"}};
    for (const RankFigures& row : ranks) {
        table.rows.push_back(
            {{uint64_t{row.rank}, weight_value(series, row.computing.weight),
              weight_value(series, row.in_mpi.weight),
              percent_of(row.in_mpi.weight, row.in_mpi.weight + row.computing.weight),
              weight_value(series, row.helpers.weight), to_seconds(row.elapsed),
              row.exit_status ? Value(static_cast<uint64_t>(*row.exit_status)) : Value(), row.host}});
    }
    return section;
}

Section call_section(const RankedProfile& ranked, const Request& request) {
    const Series& series = ranked.profile.series.front();
    std::vector<std::pair<std::string, Spread>> calls(ranked.mpi_calls.begin(), ranked.mpi_calls.end());
    std::stable_sort(calls.begin(), calls.end(),
                     [](const auto& one, const auto& other) { return one.second.sum > other.second.sum; });
    calls.resize(std::min<uint64_t>(calls.size(), request.row_limit(kRankRows)));
    Table table{"mpi_calls"};
    table.columns = {weight_column(series, "total", "Total")};
    add_spread_columns(series, table.columns);
    table.columns.push_back({"call", "Call", Style::symbol});
    for (const auto& [name, spread] : calls) {
        std::vector<Value>& cells = table.rows.emplace_back().cells;
        cells.push_back(weight_value(series, spread.sum));
        add_spread_cells(ranked, spread, cells);
        cells.emplace_back(name);
    }
    return {.title = calls.empty() ? "" : "MPI calls", .table = std::move(table)};
}

}  // namespace

Report ranks_report(const Parts& parts, const Request& request, const Ordering& ordering) {
    if (!parts.has_ranks())
        throw Error(parts.name() +
                    " has no ranks. Make one that has with: mpirun -n N collect hotspots -r DIR -- ./app");
    const RankedProfile ranked = run_ranked_query(parts, hotspots_query(request));
    Section overview = heading("Ranks", parts, ranked.profile);
    add_rank_facts(ranked, overview.facts);
    Section functions = hotspots_section(ranked, request, ordering.order, kRankRows);
    functions.title = "Functions";
    functions.table->key = "functions";
    return {"ranks",
            {std::move(overview), rank_section(ranked, request), call_section(ranked, request),
             std::move(functions)}};
}

}  // namespace sepia::analyzer
