#include "collector/energy/counters.h"

#include "common/pmu/cpu.h"

namespace sepia::collector::energy {

std::vector<Gauge> open_gauges() {
    using enum result::EnergyDomain;
    std::vector<Gauge> gauges;
    for (const result::EnergyDomain domain : {package, cores, dram}) {
        std::optional<Gauge> gauge = power_pmu_gauge(domain);
        if (!gauge) gauge = driver_gauge(domain);
        // On AMD, powercap's "core" is one core of the package.
        if (!gauge && !(domain == cores && pmu::this_cpu_model().is_amd())) gauge = powercap_gauge(domain);
        if (gauge) gauges.push_back(std::move(*gauge));
        if (gauges.empty()) break;
    }
    return gauges;
}

}  // namespace sepia::collector::energy
