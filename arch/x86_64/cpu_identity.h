// Asks the CPUID instruction. On a hybrid CPU, the core that runs the call answers.
#pragma once

#include <string>

namespace sepia::arch {

struct CpuIdentity {
    std::string vendor;  // "GenuineIntel". It may be padded with spaces, as may the brand.
    unsigned family = 0;
    unsigned model = 0;
    unsigned stepping = 0;
};
CpuIdentity cpu_identity();

// Empty where it has none.
std::string cpu_brand();

bool is_virtual_machine();

struct IntelCounters {
    unsigned version = 0;  // Of architectural performance monitoring; 0 for none.
    unsigned general = 0;
    unsigned fixed = 0;
};
IntelCounters intel_counters();

struct AmdCounters {
    bool has_core_extension = false;
    unsigned general = 0;
};
AmdCounters amd_counters();

}  // namespace sepia::arch
