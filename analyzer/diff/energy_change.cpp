#include "analyzer/diff/energy_change.h"

#include <fmt/format.h>

#include "analyzer/diff/wording.h"
#include "analyzer/reports/energy_facts.h"

namespace sepia::analyzer {

void add_energy_change(const ComparedRuns& runs, std::vector<Fact>& facts) {
    constexpr double kRisk = 0.02;
    constexpr double kGrain = 1e-6;  // It is read and not sampled: only the runs' scatter gives an interval.
    std::vector<SampleSum> joules;
    std::vector<SampleSum> watts;
    for (const ComparedRun& run : runs.all) {
        const auto& package = run.figures.energy.of(result::EnergyDomain::package);
        if (!package || !has_whole_energy(run.figures)) continue;
        joules.push_back({package->joules, package->joules * kGrain});
        watts.push_back({package->watts, package->watts * kGrain});
    }
    const bool is_known = joules.size() == runs.all.size();
    const Design design{runs.base_runs, kGrain, kGrain};
    const Change energy = is_known ? measure_change(joules, design, kRisk) : Change();
    const Change power = is_known ? measure_change(watts, design, kRisk) : Change();
    const bool has_interval = is_known && runs.are_repeated() && std::isfinite(energy.margin);
    const double change = energy.percent(energy.difference());
    const double margin = energy.percent(energy.margin);

    if (is_known) {
        const std::string interval = has_interval
                                         ? fmt::format(", between {} and {}", signed_percent(change - margin),
                                                       signed_percent(change + margin))
                                         : "";
        facts.push_back(
            {.label = "Energy",
             .text = fmt::format("{} to {} ({}{}), at {:.1f} W and {:.1f} W; of the whole package",
                                 format_joules(energy.before), format_joules(energy.after),
                                 signed_percent(change), interval, power.before, power.after)});
    } else if (!joules.empty()) {
        facts.push_back({.label = "Energy", .text = "not compared: some results lack all or a part of it"});
    }
    const auto add = [&facts](const char* key, bool is_there, double value) {
        facts.push_back({key, is_there ? Value(value) : Value()});
    };
    add("base_energy_joules", is_known, energy.before);
    add("new_energy_joules", is_known, energy.after);
    add("energy_change_percent", is_known, change);
    add("energy_change_low_percent", has_interval, change - margin);
    add("energy_change_high_percent", has_interval, change + margin);
    add("base_mean_watts", is_known, power.before);
    add("new_mean_watts", is_known, power.after);
}

}  // namespace sepia::analyzer
