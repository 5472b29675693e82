// One event on one PMU, encoded for every backend that could count it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/units/event_unit.h"

namespace sepia::pmu {

// The event as the hardware's own registers take it, for the driver.
struct RegisterEncoding {
    uint16_t select = 0;
    uint8_t unit_mask = 0;
    uint8_t counter_mask = 0;
    bool edge = false;
    bool invert = false;
    bool any_thread = false;
    uint64_t extra = 0;                       // Offcore response and the like.
    uint32_t general_counters = ~uint32_t{};  // Bit N: may run on general counter N.
    uint32_t fixed_counters = 0;              // Bit N: may run on fixed counter N.
};

struct Trace;

struct Event {
    std::string name;  // As reports show it, with modifiers: "instructions:u".
    EventUnit unit = EventUnit::events;
    std::string pmu;        // Its name in sysfs: "cpu", "cpu_core", "cpu_atom", "software".
    std::string core_type;  // "core", "atom" or "lowpower"; empty for a software event.
    std::vector<int> cpus;  // Where it can count; empty for every CPU.

    uint32_t perf_type = 0;
    uint64_t perf_config = 0;
    uint64_t perf_config1 = 0;
    uint64_t perf_config2 = 0;
    std::optional<RegisterEncoding> registers;  // Absent for what only the kernel can count.
    std::shared_ptr<const Trace> trace;         // Of a tracepoint or a probe.

    bool alone = false;  // It takes the general counters for itself.

    bool user = true;
    bool kernel = true;
    bool kernel_required = false;  // Asked for with :k, so counting user code alone would be wrong.
    unsigned precise = 0;          // The number of p modifiers.
};

}  // namespace sepia::pmu
