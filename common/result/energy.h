// The table of energy: what a package's own counters (RAPL) say that it used, from one reading to the next.
#pragma once

#include <cstddef>

#include "common/result/declaration.h"

namespace sepia::result {

struct Part;

// The cores' energy is a part of the package's. That of DRAM is not.
enum class EnergyDomain : uint8_t { package, cores, dram };
inline constexpr size_t kEnergyDomains = 3;

enum class EnergySource : uint8_t { power_pmu, driver, powercap };

inline const char* name_of(EnergySource source) {
    return source == EnergySource::power_pmu  ? "perf's power PMU"
           : source == EnergySource::driver   ? "the driver"
           : source == EnergySource::powercap ? "powercap"
                                              : "an unknown way";
}

// Of all of a host's packages together.
struct Energy {
    uint64_t start_microseconds = 0;
    uint64_t microseconds = 0;
    uint64_t microjoules = 0;
    EnergyDomain domain = EnergyDomain::package;
    EnergySource source = EnergySource::power_pmu;
};

template <>
struct Schema<Energy> {
    static constexpr const char* kChunkKind = "energy";

    static void fields(auto&& visit) {
        visit("start_us", &Energy::start_microseconds, Coding::delta);
        visit("length_us", &Energy::microseconds, Coding::plain);
        visit("microjoules", &Energy::microjoules, Coding::plain);
        visit("domain", &Energy::domain, Coding::plain);
        visit("source", &Energy::source, Coding::plain);
    }

    // A reader passes over a domain that it does not know.
    static bool is_sound(const Energy& /*row*/, const Part& /*part*/) { return true; }
};

}  // namespace sepia::result
