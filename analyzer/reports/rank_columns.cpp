#include "analyzer/reports/rank_columns.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "analyzer/reports/columns.h"

namespace sepia::analyzer {
namespace {

constexpr double kImbalanceThatMatters = 10;
constexpr double kSigmas = 3;

void add_balance(const RankedProfile& ranked, std::vector<Fact>& facts) {
    const auto [quickest, slowest] = std::minmax_element(
        ranked.ranks.begin(), ranked.ranks.end(),
        [](const auto& one, const auto& other) { return one.computing.weight < other.computing.weight; });
    uint64_t sum = 0;
    for (const RankFigures& row : ranked.ranks) sum += row.computing.weight;
    const uint64_t mean = sum / ranked.ranks.size();
    const Amount& most = slowest->computing;
    const double percent = percent_of(most.weight - mean, most.weight);
    const bool is_uneven =
        percent >= kImbalanceThatMatters && percent * std::sqrt(most.samples) >= 100 * kSigmas;

    const auto amount = [&ranked](uint64_t weight) {
        return format_weight(weight, ranked.profile.series.front().unit);
    };
    const std::string figures = fmt::format(
        "rank {} on {} is the slowest: it computes for {}, against a mean of {}, and {} on rank {}",
        slowest->rank, slowest->host, amount(most.weight), amount(mean), amount(quickest->computing.weight),
        quickest->rank);
    facts.push_back({"slowest_rank", uint64_t{slowest->rank}});
    facts.push_back({"imbalanced", is_uneven});
    facts.push_back({"imbalance_percent", percent, "Imbalance",
                     is_uneven
                         ? fmt::format("{}; {}. Even work would save that share of its time.",
                                       format_percent(percent), figures)
                         : fmt::format("{}, which is slight or within noise", format_percent(percent))});
}

}  // namespace

void add_rank_facts(const RankedProfile& ranked, std::vector<Fact>& facts) {
    if (ranked.ranks.empty()) return;
    std::set<std::string> hosts;
    uint64_t in_mpi = 0;
    uint64_t computing = 0;
    for (const RankFigures& row : ranked.ranks) {
        hosts.insert(row.host);
        in_mpi += row.in_mpi.weight;
        computing += row.computing.weight;
    }
    const uint64_t count = ranked.ranks.size();
    const Series& series = ranked.profile.series.front();
    const double mpi_percent = percent_of(in_mpi, in_mpi + computing);
    const std::string of_all =
        ranked.rank_count.value_or(count) == count ? "" : " of " + format_count(*ranked.rank_count);
    facts.push_back({"ranks", count, "Ranks",
                     fmt::format("{}{}, on {}", format_count(count), of_all, counted(hosts.size(), "host"))});
    facts.push_back({"mpi_percent", mpi_percent, "In MPI calls",
                     fmt::format("{} of the {}", format_percent(mpi_percent), weight_noun(series))});
    if (count > 1) add_balance(ranked, facts);
}

void add_spread_columns(const Series& series, std::vector<Column>& columns) {
    columns.insert(columns.end(), {weight_column(series, "rank_min", "Min"),
                                   weight_column(series, "rank_mean", "Mean"),
                                   weight_column(series, "rank_max", "Max"),
                                   {"max_rank", "At rank", Style::count}});
}

void add_spread_cells(const RankedProfile& ranked, const Spread& spread, std::vector<Value>& cells) {
    const Series& series = ranked.profile.series.front();
    const size_t count = std::max<size_t>(ranked.ranks.size(), 1);
    cells.insert(cells.end(),
                 {weight_value(series, spread.minimum(count)),
                  weight_value(series, (spread.sum + count / 2) / count), weight_value(series, spread.most),
                  spread.most == 0 ? Value() : Value(uint64_t{spread.heaviest_rank})});
}

}  // namespace sepia::analyzer
