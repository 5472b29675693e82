// The energy counters that this user may read, by whichever way is open.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/result/energy.h"

namespace sepia::collector::energy {

struct Counter {
    double microjoules_per_unit = 1;
    uint64_t range = 0;  // It wraps here; 0 stands for 2 to the 64th.
    std::function<std::optional<uint64_t>()> read;
};

// All the counters of one domain on this host. They add up.
struct Gauge {
    result::EnergyDomain domain = result::EnergyDomain::package;
    result::EnergySource source = result::EnergySource::power_pmu;
    std::vector<Counter> counters;
    bool is_by_core = false;  // Reading it interrupts every core.
};

// Each gives a domain whole or not at all: one package of two would be a false figure.
std::optional<Gauge> power_pmu_gauge(result::EnergyDomain domain);
std::optional<Gauge> driver_gauge(result::EnergyDomain domain);
std::optional<Gauge> powercap_gauge(result::EnergyDomain domain,
                                    const std::string& directory = "/sys/class/powercap");

// For each domain, the first of those that has it. None without the package's own.
std::vector<Gauge> open_gauges();

}  // namespace sepia::collector::energy
