#include "common/pmu/machine.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "arch/cpu_identity.h"
#include "common/os/files.h"

namespace sepia::pmu {
namespace {

bool cpuid_shows_counters(const CpuModel& model) {
    if (model.is_intel()) return arch::intel_counters().version >= 2;
    return model.is_amd() && arch::amd_counters().has_core_extension;
}

}  // namespace

std::string sole_core_type(const CpuModel& model) {
    constexpr unsigned kAtoms[] = {0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5c, 0x5f, 0x7a,
                                   0x86, 0x96, 0x9c, 0xaf, 0xb6, 0xbe, 0xdd};
    const bool atom = model.is_intel() && model.family == 6 &&
                      std::find(std::begin(kAtoms), std::end(kAtoms), model.model) != std::end(kAtoms);
    return atom ? "atom" : "core";
}

Machine describe_machine(const CpuModel& model, const std::string& pmu_directory) {
    Machine machine{model, pmu_directory, {}};
    for (const char* name : {"cpu", "cpu_core", "cpu_atom", "cpu_lowpower"}) {
        const std::string directory = pmu_directory + "/" + name;
        const auto type = os::read_number(directory + "/type");
        if (!type) continue;
        CorePmu pmu{name, sole_core_type(model), static_cast<uint32_t>(*type), {}};
        if (pmu.is_hybrid()) {
            pmu.core_type = pmu.name.substr(pmu.name.find('_') + 1);
            pmu.cpus = parse_cpu_list(os::read_file(directory + "/cpus").value_or(""));
            if (pmu.cpus.empty()) continue;  // All its cores are offline.
        }
        machine.cores.push_back(std::move(pmu));
    }
    return machine;
}

Machine this_machine() {
    Machine machine = describe_machine(this_cpu_model(), kPmuDirectory);
    // A kernel that lists its other PMUs has tried the counters, and knows better than CPUID.
    if (machine.cores.empty() && os::list_directory(kPmuDirectory).empty() &&
        cpuid_shows_counters(machine.model)) {
        machine.cores.push_back({"cpu", sole_core_type(machine.model), PERF_TYPE_RAW, {}});
    }
    return machine;
}

std::string no_pmu_explanation() {
    return "this machine has no PMU (performance monitoring unit). The usual causes are a virtual machine or "
           "cloud instance whose hypervisor does not pass the counters through, a sandbox such as gVisor, "
           "and firmware that has turned them off";
}

}  // namespace sepia::pmu
