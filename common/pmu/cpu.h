// Which processor this is, and which of its CPUs are running.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sepia::pmu {

struct Cpu {
    std::string model;  // "GenuineIntel-6-97-2": vendor, family in decimal, model and stepping in hex.
    std::string name;
    unsigned count = 0;  // Online now.
    unsigned threads_per_core = 1;
};

Cpu this_cpu();
std::vector<int> online_cpus();

// cpufreq's maximum, else the speed in /proc/cpuinfo, else 0.
double nominal_hertz(int cpu);

// "0-3,8" as sysfs writes it. Empty for anything else.
std::vector<int> parse_cpu_list(std::string_view text);

// Cpu::model, taken apart.
struct CpuModel {
    std::string vendor;
    unsigned family = 0;
    unsigned model = 0;
    std::optional<unsigned> stepping;

    bool is_intel() const { return vendor == "GenuineIntel"; }
    bool is_amd() const { return vendor == "AuthenticAMD" || vendor == "HygonGenuine"; }
    std::string text() const;
};

// In any letter case, with or without the stepping.
std::optional<CpuModel> parse_cpu_model(std::string_view text);
CpuModel this_cpu_model();

}  // namespace sepia::pmu
