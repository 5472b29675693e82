// driver_gauge: through a driver that is loaded already, whichever backend samples.
#include <fcntl.h>

#include <cerrno>
#include <cmath>
#include <memory>

#include "collector/backends/driver/device.h"
#include "collector/energy/counters.h"
#include "collector/energy/topology.h"
#include "common/pmu/cpu.h"

namespace sepia::collector::energy {
namespace {

// Any of the CPUs will do, so one that goes offline does no harm.
std::optional<sepia_energy> ask_driver(const driver::Device& device, result::EnergyDomain domain,
                                       const std::vector<int>& cpus) {
    constexpr uint32_t kDomains[] = {SEPIA_ENERGY_PACKAGE, SEPIA_ENERGY_CORES, SEPIA_ENERGY_DRAM};
    for (const int cpu : cpus) {
        sepia_energy energy{.domain = kDomains[static_cast<size_t>(domain)],
                            .cpu = static_cast<uint32_t>(cpu)};
        if (device.call(SEPIA_IOC_ENERGY, energy)) return energy;
        if (errno != ENXIO) break;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Gauge> driver_gauge(result::EnergyDomain domain) {
    const auto device = std::make_shared<driver::Device>();
    device->descriptor = os::Descriptor(::open(SEPIA_DEVICE, O_RDWR | O_CLOEXEC));
    if (!device->descriptor) return std::nullopt;
    const auto first = ask_driver(*device, domain, pmu::online_cpus());
    if (!first) return std::nullopt;
    const Sharing sharing = first->scope == SEPIA_SCOPE_CORE  ? Sharing::core
                            : first->scope == SEPIA_SCOPE_DIE ? Sharing::die
                                                              : Sharing::package;
    Gauge gauge{domain, result::EnergySource::driver, {}, sharing == Sharing::core};
    for (const std::vector<int>& cpus : cpus_by(sharing)) {
        gauge.counters.push_back({std::ldexp(1e6, -static_cast<int>(first->unit_shift)), uint64_t{1} << 32,
                                  [device, domain, cpus]() -> std::optional<uint64_t> {
                                      const auto energy = ask_driver(*device, domain, cpus);
                                      return energy ? std::optional(energy->count) : std::nullopt;
                                  }});
    }
    return gauge.counters.empty() ? std::nullopt : std::optional(std::move(gauge));
}

}  // namespace sepia::collector::energy
