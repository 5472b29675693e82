#include "features/openmp/openmp_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/query/profile.h"
#include "analyzer/render/numbers.h"
#include "analyzer/render/weight_words.h"
#include "features/openmp/openmp_totals.h"

namespace sepia::analyzer::openmp {
namespace {

constexpr uint64_t kRegionsInText = 12;
constexpr uint64_t kWaitsInText = 6;
constexpr uint64_t kRanksInText = 8;

// A range of time takes a share of a sum.
Value whole_count(double count) {
    return static_cast<uint64_t>(std::clamp(std::round(count), 0.0, 1e18));
}

void add_place(const Place& place, std::vector<Value>& cells) {
    cells.insert(cells.end(),
                 {text_or_null(place.function), text_or_null(place.module), text_or_null(place.file),
                  place.line == 0 ? Value() : Value(uint64_t{place.line})});
}

template <class Item>
std::span<const Item> first_rows(const std::vector<Item>& items, uint64_t limit, const char* noun,
                                 Section& section) {
    if (items.size() <= limit) return items;
    section.notes.emplace_back(
        fmt::format("Left out: {}. --limit 0 shows all.", counted(items.size() - limit, noun)));
    return std::span(items).first(limit);
}

Note why_no_regions(const Totals& totals, const Query& query) {
    if (!selection_terms(query).empty()) return "No parallel region passes the filters.";
    if (!totals.has_runtime)
        return "This result has no parallel regions. 'collect threading -- COMMAND' and 'collect mpi-trace' "
               "record them.";
    return "The program uses OpenMP, but this result has no parallel regions. They take 'collect threading' "
           "or "
           "'collect mpi-trace', of a command that Sepia starts, without --runtimes off or "
           "OMP_TOOL=disabled.";
}

Section overview(const Parts& parts, const Totals& totals, const Query& query) {
    const RankTotal all = totals.all_ranks();
    const bool is_known = !totals.ranks.empty();
    const auto time_fact = [&](const char* key, const char* label, double seconds, const char* more) {
        const double life = all.serial + all.parallel;
        return Fact{key, is_known ? Value(seconds) : Value(), is_known ? label : "",
                    fmt::format("{} ({}){}", format_seconds(seconds),
                                format_percent(life > 0 ? 100 * seconds / life : 0), more)};
    };
    Section section{
        "OpenMP",
        {{"result", parts.name(), "Result"},
         {"threads", is_known ? Value(uint64_t{all.threads}) : Value(), is_known ? "Threads" : "",
          totals.ranks.size() > 1 ? fmt::format("up to {} in each of {} ranks, whose times are added",
                                                all.threads, format_count(totals.ranks.size()))
                                  : fmt::format("up to {} in a team", all.threads)},
         time_fact("serial_seconds", "Serial", all.serial, ", outside any region"),
         time_fact("parallel_seconds", "Parallel", all.parallel, ""),
         time_fact("gain_seconds", "Gain", all.gain, ", if all regions were balanced")}};
    if (const std::string terms = selection_terms(query); !terms.empty())
        section.facts.push_back({.label = "Filter", .text = terms});
    if (is_known)
        section.notes = run_query(parts, {.filters = query.filters, .callers = Callers::none}).warnings;
    append(section.notes, totals.notes);
    if (totals.regions.empty() && totals.notes.empty())
        section.notes.push_back(why_no_regions(totals, query));
    return section;
}

Section region_section(const Totals& totals, const Request& request) {
    Section section{.title = totals.regions.empty() ? "" : "Parallel regions"};
    Table& table = section.table.emplace();
    table.columns = {{"elapsed_seconds", "Elapsed", Style::seconds},
                     {"instances", "Instances", Style::count},
                     {"threads", "Threads", Style::count},
                     {"imbalance_percent", "Imbalance", Style::percent},
                     {"gain_seconds", "Gain", Style::seconds},
                     {"work_seconds"},
                     {"barrier_seconds"},
                     {"lock_seconds"},
                     {"overhead_seconds"},
                     {"nested"},
                     {"unfinished"},
                     {"", "Region", Style::symbol},
                     {"function"},
                     {"module"},
                     {"source_file"},
                     {"source_line"}};
    for (Column& column : table.columns) {
        if (totals.regions.empty()) column.title.clear();
    }
    for (const RegionTotal& region :
         first_rows(totals.regions, request.row_limit(kRegionsInText), "more region", section)) {
        const auto if_finished = [&region](double value) {
            return region.is_unfinished ? Value() : Value(value);
        };
        // An unfinished one is known by the barriers inside it alone.
        const bool is_measured = region.team_time > 0 || region.gain > 0;
        std::vector<Value>& cells = table.rows.emplace_back().cells;
        cells = {region.elapsed,
                 whole_count(region.instances),
                 region.threads == 0 ? Value() : Value(uint64_t{region.threads}),
                 is_measured ? Value(region.imbalance_percent()) : Value(),
                 is_measured ? Value(region.gain) : Value(),
                 if_finished(region.work),
                 region.at_barriers,
                 region.at_locks,
                 if_finished(region.overhead()),
                 region.is_nested,
                 region.is_unfinished,
                 region.place.text() + (region.is_nested ? ", nested" : "") +
                     (region.is_unfinished ? ", unfinished" : "")};
        add_place(region.place, cells);
    }
    return section;
}

Section wait_section(const Totals& totals, const Request& request) {
    const auto title = [&totals](const char* words) { return totals.waits.empty() ? "" : words; };
    Section section{.title = title("Barriers and locks, over all threads")};
    section.table = {"waits",
                     {{"seconds", title("Waited"), Style::seconds},
                      {"calls", title("Calls"), Style::count},
                      {"kind", title("Kind")},
                      {"", title("Where"), Style::symbol},
                      {"region_function"},
                      {"region_line"},
                      {"function"},
                      {"module"},
                      {"source_file"},
                      {"source_line"}}};
    for (const WaitTotal& wait :
         first_rows(totals.waits, request.row_limit(kWaitsInText), "more place", section)) {
        std::vector<Value>& cells = section.table->rows.emplace_back().cells;
        cells = {wait.seconds,
                 whole_count(wait.calls),
                 name_of(wait.kind),
                 wait.place.text(),
                 text_or_null(wait.region.function),
                 wait.region.line == 0 ? Value() : Value(uint64_t{wait.region.line})};
        add_place(wait.place, cells);
    }
    return section;
}

Section rank_section(Totals totals, const Request& request) {
    std::erase_if(totals.ranks, [](const RankTotal& rank) { return !rank.rank; });
    if (totals.ranks.empty()) return {};
    std::ranges::stable_sort(totals.ranks, std::greater{}, &RankTotal::parallel);
    Section section{.title = "Ranks, by their time in regions. Serial time includes MPI calls"};
    section.table = {"ranks",
                     {{"rank", "Rank", Style::count},
                      {"threads", "Threads", Style::count},
                      {"parallel_seconds", "Parallel", Style::seconds},
                      {"serial_seconds", "Serial", Style::seconds},
                      {"gain_seconds", "Gain", Style::seconds}}};
    for (const RankTotal& rank :
         first_rows(totals.ranks, request.row_limit(kRanksInText), "more rank", section)) {
        section.table->rows.push_back({{uint64_t{rank.rank.value_or(0)}, uint64_t{rank.threads},
                                        rank.parallel, rank.serial, rank.gain}});
    }
    return section;
}

}  // namespace

Report make_report(const Parts& parts, const Request& request) {
    if (!request.query.keys.empty())
        throw Error(
            "'report openmp' has its own tables, and takes no --group-by. --filter and --time-filter work.");
    const Totals totals = read_totals(parts, request.query);
    return {"openmp",
            {overview(parts, totals, request.query), region_section(totals, request),
             wait_section(totals, request), rank_section(totals, request)}};
}

}  // namespace sepia::analyzer::openmp
