// What the timer backend cannot do, and what to do about it.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::timer {

// The one event that stands for the plan: CPU time at a frequency. Throws Refusal where it asks for more.
PlannedEvent cpu_time_event(const Plan& plan);

// Throws Refusal for a cgroup or the whole system.
std::vector<uint32_t> processes_of(const Target& target);

// Nothing where ptrace works on one of them at least.
std::optional<Refusal> why_none_can_be_traced(const std::vector<uint32_t>& processes);

}  // namespace sepia::collector::timer
