#include "common/pmu/free_counters.h"

#include <algorithm>

#include "arch/cpu_identity.h"
#include "common/os/files.h"
#include "common/pmu/core_events.h"

namespace sepia::pmu {
namespace {

uint32_t lowest_bits(unsigned count) {
    return (1U << std::min(count, 31U)) - 1;
}

}  // namespace

Counters free_counters(const Catalog& catalog, const CorePmu& core) {
    const bool watchdog = os::read_number("/proc/sys/kernel/nmi_watchdog").value_or(0) != 0;
    if (!catalog.machine().model.is_intel())
        return {lowest_bits(std::max(arch::amd_counters().general, 2U) - (watchdog ? 1 : 0)), 0};

    const arch::IntelCounters architectural = arch::intel_counters();
    Counters counters{lowest_bits(architectural.general), lowest_bits(architectural.fixed)};
    // On a hybrid CPU, that speaks for the core that runs this, or for what all have in common.
    if (const BuiltinCore& builtin = catalog.events_of(core).builtin();
        core.is_hybrid() && builtin.general_counters() != 0)
        counters = {lowest_bits(builtin.general_counters()), lowest_bits(builtin.totals().empty() ? 3 : 4)};
    constexpr uint32_t kFixedCycles = 1U << 1;
    if (watchdog) counters.fixed &= ~kFixedCycles;
    return counters;
}

}  // namespace sepia::pmu
