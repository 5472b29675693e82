// The events that perf_event_open names alike on every CPU.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/pmu/cpu.h"
#include "common/units/event_unit.h"

namespace sepia::pmu {

struct GenericEvent {
    std::string name;
    std::string alias;  // Or empty.
    std::string description;
    EventUnit unit;
    uint32_t perf_type = 0;
    uint64_t perf_config = 0;
};

std::vector<GenericEvent> generic_events();

// By its name or alias in lower case.
std::optional<GenericEvent> find_generic_event(std::string_view name);

// The event select code that Linux uses for a hardware event on this CPU, where it is known.
std::optional<uint64_t> native_code(const GenericEvent& event, const CpuModel& cpu);

}  // namespace sepia::pmu
