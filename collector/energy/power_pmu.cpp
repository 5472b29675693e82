// power_pmu_gauge: through perf_event_open, where the kernel minds units and wraps.
#include <memory>

#include "collector/backends/perf/attributes.h"
#include "collector/energy/counters.h"
#include "collector/energy/topology.h"
#include "common/os/files.h"
#include "common/pmu/cpu.h"
#include "common/text/split.h"

namespace sepia::collector::energy {
namespace {

struct PowerEvent {
    result::EnergyDomain domain;
    const char* pmu;
    const char* name;
    bool is_by_core = false;
};

constexpr PowerEvent kPowerEvents[] = {
    {result::EnergyDomain::package, "power", "energy-pkg"},
    {result::EnergyDomain::cores, "power", "energy-cores"},
    {result::EnergyDomain::cores, "power_core", "energy-core", true},
    {result::EnergyDomain::dram, "power", "energy-ram"},
};

// Some kernels list a CPU for each of AMD's dies, though the counter is the package's.
std::vector<int> cpus_to_read(const PowerEvent& event, const std::string& directory) {
    if (event.is_by_core || !pmu::this_cpu_model().is_amd())
        return pmu::parse_cpu_list(os::read_file(directory + "/cpumask").value_or(""));
    std::vector<int> cpus;
    for (const std::vector<int>& package : cpus_by(Sharing::package)) cpus.push_back(package.front());
    return cpus;
}

std::optional<Gauge> open_power_event(const PowerEvent& event) {
    constexpr std::string_view kTerm = "event=0x";
    const std::string directory = std::string("/sys/bus/event_source/devices/") + event.pmu;
    const std::string path = directory + "/events/" + event.name;
    const std::string term = os::read_file(path).value_or("");
    if (!term.starts_with(kTerm)) return std::nullopt;
    const auto config = text::parse_integer<uint64_t>(text::trim(term).substr(kTerm.size()), 16);
    const auto joules = text::parse_real(text::trim(os::read_file(path + ".scale").value_or("")));
    const auto type = os::read_number(directory + "/type");
    if (!config || !joules || !type) return std::nullopt;

    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = *type;
    attributes.config = *config;
    Gauge gauge{event.domain, result::EnergySource::power_pmu, {}, event.is_by_core};
    for (const int cpu : cpus_to_read(event, directory)) {
        const auto opened = std::make_shared<os::Descriptor>(perf::open_event(attributes, -1, cpu));
        if (!*opened) return std::nullopt;
        gauge.counters.push_back({*joules * 1e6, 0, [opened]() -> std::optional<uint64_t> {
                                      uint64_t count = 0;
                                      if (::read(opened->get(), &count, sizeof count) != sizeof count)
                                          return std::nullopt;
                                      return count;
                                  }});
    }
    return gauge.counters.empty() ? std::nullopt : std::optional(std::move(gauge));
}

}  // namespace

std::optional<Gauge> power_pmu_gauge(result::EnergyDomain domain) {
    for (const PowerEvent& event : kPowerEvents) {
        if (event.domain != domain) continue;
        if (auto gauge = open_power_event(event)) return gauge;
    }
    return std::nullopt;
}

}  // namespace sepia::collector::energy
