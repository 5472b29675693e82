// Adds up a result's energy over its intervals and hosts. Ranks that share a host read the same counters.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/query/parts.h"
#include "common/result/energy.h"

namespace sepia::analyzer {

struct DomainEnergy {
    double joules = 0;
    double watts = 0;    // Each host's mean over the time for which it was read, added up.
    double seconds = 0;  // That time, on the host where it is shortest.
};

// A domain is there only if every host has it, for as long as the package, and its counters moved.
struct EnergyUse {
    std::array<std::optional<DomainEnergy>, result::kEnergyDomains> domains;
    size_t hosts = 0;
    result::EnergySource source = result::EnergySource::power_pmu;

    const std::optional<DomainEnergy>& of(result::EnergyDomain domain) const {
        return domains[static_cast<size_t>(domain)];
    }
};

// A part's rows, timed from the result's origin. Of a range of clock time, those that are mostly within it.
// A damaged table has none, and adds a warning.
std::vector<result::Energy> energy_rows(const Parts& parts, const result::Part& part, Notes& notes);

class EnergySum {
public:
    void add(const result::Run& run, const std::vector<result::Energy>& rows);
    EnergyUse total() const;

private:
    struct Sum {
        double joules = 0;
        double seconds = 0;
    };
    using Sums = std::array<Sum, result::kEnergyDomains>;

    std::map<std::string, std::map<uint64_t, Sums>> by_host_and_rank_;
    result::EnergySource source_ = result::EnergySource::power_pmu;
};

}  // namespace sepia::analyzer
