// A plan in the driver's terms.
#pragma once

#include <vector>

#include "collector/plan/plan.h"
#include "driver/sepia_abi.h"

namespace sepia::collector::driver {

// The driver wants the members of a group side by side, so its order may differ from the plan's.
struct EventList {
    std::vector<sepia_event> events;
    std::vector<uint16_t> plan_index;
};

// Throws Refusal for an event that the driver cannot do on any machine.
EventList encode_events(const std::vector<PlannedEvent>& planned);

// Everything but the address of the events, and the flags that depend on the target.
sepia_config configure_for(const Plan& plan, const sepia_info& info);

}  // namespace sepia::collector::driver
