#include "analyzer/reports/energy_facts.h"

#include <fmt/format.h>

#include <cmath>

#include "analyzer/render/numbers.h"

namespace sepia::analyzer {
namespace {

std::string energy_text(const RunFigures& figures, const DomainEnergy& package) {
    const EnergyUse& use = figures.energy;
    std::string text = fmt::format("{} at {:.1f} W", format_joules(package.joules), package.watts);
    if (!has_whole_energy(figures))
        text += fmt::format(" in the {} that were read", format_seconds(package.seconds));
    if (const auto& cores = use.of(result::EnergyDomain::cores))
        text += fmt::format(", {} of it in the cores", format_joules(cores->joules));
    if (const auto& dram = use.of(result::EnergyDomain::dram))
        text += fmt::format(", and {} more in DRAM", format_joules(dram->joules));
    return text +
           (use.hosts > 1 ? fmt::format("; of the whole packages of {} hosts", use.hosts)
                          : "; of the whole package") +
           ", with all else that ran there";
}

}  // namespace

std::string format_joules(double joules) {
    if (joules >= 1000) return format_count(std::llround(joules)) + " J";
    return fmt::format("{:.{}f} J", joules, joules >= 10 ? 1 : 3);
}

bool has_whole_energy(const RunFigures& figures) {
    // The elapsed time also holds the setting up, and ranks do not start together.
    constexpr double kSlackSeconds = 0.25;
    const auto& package = figures.energy.of(result::EnergyDomain::package);
    const double collected = to_seconds(figures.run.elapsed) - to_seconds(figures.paused);
    return package && package->seconds >= 0.98 * collected - kSlackSeconds;
}

void add_energy_facts(const RunFigures& figures, std::vector<Fact>& facts) {
    using enum result::EnergyDomain;
    const auto figure = [&use = figures.energy](result::EnergyDomain domain, double DomainEnergy::*member) {
        const auto& energy = use.of(domain);
        return energy ? Value((*energy).*member) : Value();
    };
    const auto& whole = figures.energy.of(package);
    facts.insert(facts.end(), {{"energy_joules", figure(package, &DomainEnergy::joules),
                                whole ? "Energy" : "", whole ? energy_text(figures, *whole) : ""},
                               {"mean_watts", figure(package, &DomainEnergy::watts)},
                               {"energy_seconds", figure(package, &DomainEnergy::seconds)},
                               {"core_energy_joules", figure(cores, &DomainEnergy::joules)},
                               {"dram_energy_joules", figure(dram, &DomainEnergy::joules)}});
}

}  // namespace sepia::analyzer
