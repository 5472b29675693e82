#include "analyzer/reports/built_in_findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/metrics/advice.h"
#include "analyzer/metrics/memory_accesses.h"
#include "analyzer/query/own_line.h"
#include "analyzer/render/numbers.h"
#include "analyzer/reports/run_figures.h"
#include "analyzer/reports/views.h"
#include "analyzer/waits/wait_advice.h"
#include "common/pmu/perfmon_map.h"
#include "common/text/split.h"

namespace sepia::analyzer {
namespace {

constexpr double kLeastCyclesForFinding = 0.1;
constexpr uint64_t kFewestTransfers = 10;
constexpr double kLeastContendedShare = 0.1;

// "Backend_Bound > Memory_Bound" is "memory-bound".
std::string kind_of(std::string_view words) {
    std::string kind =
        text::lower_case(words.substr(words.rfind('>') == words.npos ? 0 : words.rfind('>') + 2));
    std::ranges::replace_if(
        kind, [](char letter) { return letter == ' ' || letter == '_'; }, '-');
    return kind;
}

Finding placed(Finding finding, const Parts& parts, const Query& query) {
    const OwnLine line = heaviest_own_line(parts, query);
    if (!line.function.empty()) finding.function = line.function;
    finding.source_line = line.source_line;
    return finding;
}

Query in_function(Query query, const std::string& function) {
    std::erase_if(query.filters,
                  [](const Filter& filter) { return filter.key == Key::function && !filter.negated; });
    query.filters.push_back({Key::function, function});
    return query;
}

}  // namespace

std::vector<Finding> threading_findings(const Parts& parts, const Query& query) {
    if (!has_waits(parts)) return {};
    const ThreadLives lives = read_thread_lives(parts, query);
    std::vector<Finding> findings;
    bool has_regions = false;  // Then `report openmp` has timed what is only estimated here.
    parts.for_each(
        [&has_regions](const result::Part& part) { has_regions |= part.feature_chunks.contains("openmp"); });
    for (const WaitFinding& found : advise_on_waits(parts, lives, waits_by_lock(lives))) {
        if (has_regions && found.topic == "OpenMP imbalance") continue;
        findings.push_back({.kind = kind_of(found.topic),
                            .evidence = found.figures,
                            .seconds = to_seconds(found.time),
                            .action = found.remedy});
        if (!found.samples) continue;
        Query chosen = *found.samples;
        chosen.filters.insert(chosen.filters.end(), query.filters.begin(), query.filters.end());
        findings.back() = placed(findings.back(), parts, chosen);
    }
    return findings;
}

std::vector<Finding> uarch_findings(const Parts& parts, const Query& query) {
    ptrdiff_t hardware_events = 0;
    parts.for_each([&hardware_events](const result::Part& part) {
        hardware_events += std::ranges::count_if(part.events, [](const result::Event& event) {
            return !event.core_type.empty() && !event.measures_cpu_time;
        });
    });
    // No bottleneck follows from fewer, and the CPU's model takes time to load.
    if (hardware_events < 3) return {};
    const EventTable table = tally_events(parts, query);
    const std::vector<Tally> totals = totals_of(table);
    const std::vector<std::string> types = core_types_in(table);
    // A share of one core type's cycles, or of some of the run, is no share of the run's time.
    std::optional<Nanoseconds> cpu_time;
    if (types.size() == 1 && query.filters.empty() && query.time.is_everything())
        cpu_time = measure_run(parts).cpu_time();
    const Advisor advisor;
    std::vector<Finding> findings;
    for (const std::string& type : types) {
        const CoreMetrics core(table, type, pmu::perfmon_directory(""));
        const auto offer = [&](const Breakdown& breakdown, const std::string& function, double share) {
            const std::optional<Advice> advice = advisor.advise(core.model(), breakdown);
            if (!advice || advice->bottleneck.starts_with("Retiring")) return;
            const double lost =
                std::clamp(breakdown.values[breakdown.bottleneck.front()].value.value_or(0), 0.0, 100.0);
            findings.push_back(
                {kind_of(advice->bottleneck),
                 fmt::format("{} {}.{}", advice->meaning, text::join(advice->figures, ", "),
                             types.size() > 1 ? " That is on the cores of type " + type + "." : ""),
                 function, "",
                 cpu_time ? std::optional(to_seconds(*cpu_time) * share * lost / 100) : std::nullopt,
                 advice->remedy});
            if (!function.empty())
                findings.back() = placed(findings.back(), parts, in_function(query, function));
        };
        if (table.rows.empty()) offer(core.evaluate(totals, query.filters.empty()), "", 1);
        const double all_cycles = core.cycles(totals).value_or(0);
        for (const TalliedRow& row : table.rows) {
            const double share = all_cycles > 0 ? core.cycles(row.tallies).value_or(0) / all_cycles : 0;
            if (share >= kLeastCyclesForFinding) offer(core.evaluate(row.tallies, false), row.label, share);
        }
    }
    return findings;
}

std::vector<Finding> memory_findings(const Parts& parts, const Query& query) {
    bool has_accesses = false;
    parts.for_each(
        [&](const result::Part& part) { has_accesses |= part.run.traits.has(result::Trait::memory); });
    if (!has_accesses) return {};
    const AccessesByData data = accesses_by_data(parts, query);
    std::vector<Finding> findings;
    for (const ContendedLine& line : data.contended) {
        if (line.transfers < kFewestTransfers ||
            line.sums.latency <= kLeastContendedShare * data.total.latency)
            continue;
        const bool is_false = line.is_false_sharing();
        const std::string variables = text::join({line.variables.begin(), line.variables.end()}, ", ");
        findings.push_back(
            {.kind = is_false ? "false-sharing" : "true-sharing",
             .evidence = fmt::format(
                 "{} use {} in the cache line at {:#x}{}. Its loads had {} of all latency.",
                 counted(line.threads.size(), "thread"), is_false ? "different data" : "the same data",
                 line.address, variables.empty() ? "" : ", which holds " + variables,
                 format_percent(100 * line.sums.latency / data.total.latency)),
             .action = is_false ? "Give each thread's data a line of its own, as with alignas(64)."
                                : "Let each thread work on its own copy, and combine them at the end."});
        if (!line.functions.empty())
            findings.back() = placed(findings.back(), parts, in_function(query, *line.functions.begin()));
    }
    return findings;
}

}  // namespace sepia::analyzer
