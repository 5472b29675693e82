#include "common/pmu/free_counters.h"

#include <cpuid.h>

#include <algorithm>

#include "common/os/files.h"
#include "common/pmu/core_events.h"

namespace sepia::pmu {
namespace {

struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;

    explicit Leaf(unsigned number) { __get_cpuid_count(number, 0, &eax, &ebx, &ecx, &edx); }
};

uint32_t lowest_bits(unsigned count) {
    return (1U << std::min(count, 31U)) - 1;
}

// AMD APM volume 3, CPUID functions 8000_0022h and 8000_0001h.
unsigned amd_counters() {
    if (const Leaf version_2(0x80000022); (version_2.eax & 1) != 0) return version_2.ebx & 0xf;
    return (Leaf(0x80000001).ecx >> 23 & 1) != 0 ? 6 : 4;
}

}  // namespace

Counters free_counters(const Catalog& catalog, const CorePmu& core) {
    const bool watchdog = os::read_number("/proc/sys/kernel/nmi_watchdog").value_or(0) != 0;
    if (!catalog.machine().model.is_intel())
        return {lowest_bits(std::max(amd_counters(), 2U) - (watchdog ? 1 : 0)), 0};

    const Leaf architectural(0xa);
    Counters counters{lowest_bits(architectural.eax >> 8 & 0xff), lowest_bits(architectural.edx & 0x1f)};
    // On a hybrid CPU, that leaf speaks for the core that runs this, or for what all have in common.
    if (const BuiltinCore& builtin = catalog.events_of(core).builtin();
        core.is_hybrid() && builtin.general_counters() != 0)
        counters = {lowest_bits(builtin.general_counters()), lowest_bits(builtin.totals().empty() ? 3 : 4)};
    constexpr uint32_t kFixedCycles = 1U << 1;
    if (watchdog) counters.fixed &= ~kFixedCycles;
    return counters;
}

}  // namespace sepia::pmu
