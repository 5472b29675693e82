#include "features/energy/energy_report.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analyzer/reports/energy_facts.h"

namespace sepia::features {
namespace {

using analyzer::Style;
using analyzer::Value;
using result::EnergyDomain;

constexpr uint64_t kTextSteps = 20;
constexpr uint64_t kMostSteps = 10'000;
constexpr size_t kBarWidth = 20;

// 0.1, 0.2, 0.5, 1, 2 s and so on: the shortest that needs no more steps than that.
uint64_t step_for(uint64_t microseconds, uint64_t most_steps) {
    for (uint64_t decade = 100'000;; decade *= 10) {
        for (const uint64_t factor : {1, 2, 5}) {
            if (microseconds / (decade * factor) < most_steps || decade > UINT64_MAX / 100)
                return decade * factor;
        }
    }
}

// A reading goes whole to the step that holds its middle, so that no figure is interpolated.
std::map<uint64_t, analyzer::EnergySum> sum_by_step(const analyzer::Parts& parts, analyzer::TimeRange time,
                                                    uint64_t step, Notes& notes) {
    std::map<uint64_t, analyzer::EnergySum> steps;
    parts.for_each([&](const result::Part& part) {
        for (const result::Energy& row : analyzer::energy_rows(parts, part, notes)) {
            const uint64_t middle = row.start_microseconds + row.microseconds / 2;
            if (middle >= time.from && middle < time.to) steps[middle - middle % step].add(part.run, {row});
        }
    });
    return steps;
}

analyzer::Table power_table(const std::map<uint64_t, analyzer::EnergySum>& steps,
                            const analyzer::EnergyUse& whole) {
    const auto title = [&whole](EnergyDomain domain, const char* text) {
        return whole.of(domain) ? text : "";
    };
    analyzer::Table table{.columns = {{"start_seconds", "From", Style::seconds},
                                      {"seconds"},
                                      {"joules", "Joules", Style::real},
                                      {"watts", "Watts", Style::real},
                                      {"core_watts", title(EnergyDomain::cores, "Cores"), Style::real},
                                      {"dram_watts", title(EnergyDomain::dram, "DRAM"), Style::real},
                                      {"", "Power"}}};
    std::vector<double> powers;
    for (const auto& [start, sum] : steps) {
        const analyzer::EnergyUse use = sum.total();
        const auto& package = use.of(EnergyDomain::package);
        if (!package || use.hosts != whole.hosts) continue;
        const auto watts = [&use](EnergyDomain domain) {
            const auto& energy = use.of(domain);
            return energy ? Value(energy->watts) : Value();
        };
        table.rows.push_back({{static_cast<double>(start) / 1e6, package->seconds, package->joules,
                               package->watts, watts(EnergyDomain::cores), watts(EnergyDomain::dram)}});
        powers.push_back(package->watts);
    }
    const double highest = powers.empty() ? 0 : *std::ranges::max_element(powers);
    for (size_t row = 0; row < powers.size(); ++row)
        table.rows[row].cells.emplace_back(std::string(std::lround(kBarWidth * powers[row] / highest), '#'));
    return table;
}

}  // namespace

analyzer::Report energy_report(const analyzer::Parts& parts, const analyzer::Request& request) {
    const analyzer::RunFigures figures = analyzer::measure_run(parts);
    if (!figures.energy.of(EnergyDomain::package)) {
        throw Error(
            parts.name() +
            " has no energy. Most virtual machines show none, and elsewhere it takes the right to profile "
            "the whole machine. Run 'sepia doctor' where you collect.");
    }
    if (!request.query.filters.empty())
        throw Error("energy is the whole package's, and --filter cannot divide it. Use --time-filter.");

    analyzer::Section overview{.title = "Energy of the whole run"};
    add_energy_facts(figures, overview.facts);
    overview.facts.push_back({"source", result::name_of(figures.energy.source), "Read through"});

    const analyzer::TimeRange& time = request.query.time;
    const uint64_t end = std::min(time.to, figures.run.elapsed / kMicrosecond);
    const uint64_t step =
        step_for(end - std::min(end, time.from), std::min(request.row_limit(kTextSteps), kMostSteps));
    analyzer::Section steps{.title = "Power over time"};
    steps.table = power_table(sum_by_step(parts, time, step, steps.notes), figures.energy);
    return {"energy", {std::move(overview), std::move(steps)}};
}

}  // namespace sepia::features
