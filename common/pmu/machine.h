// The PMUs of a machine's cores: one, or one for each core type on a hybrid CPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/pmu/cpu.h"

namespace sepia::pmu {

inline constexpr const char* kPmuDirectory = "/sys/bus/event_source/devices";

struct CorePmu {
    std::string name;       // "cpu", "cpu_core", "cpu_atom" or "cpu_lowpower".
    std::string core_type;  // "core", "atom" or "lowpower".
    uint32_t perf_type = 0;
    std::vector<int> cpus;  // Empty for every CPU.

    bool is_hybrid() const { return name != "cpu"; }
};

struct Machine {
    CpuModel model;
    std::string pmu_directory;  // Where the kernel describes its PMUs.
    std::vector<CorePmu> cores;
};

Machine describe_machine(const CpuModel& model, const std::string& pmu_directory);

// Asks the processor itself where the kernel lists no PMU, since the driver does not need perf's.
Machine this_machine();

// The core type of a CPU that has only one.
std::string sole_core_type(const CpuModel& model);

// That there is no PMU, and the usual causes.
std::string no_pmu_explanation();

}  // namespace sepia::pmu
