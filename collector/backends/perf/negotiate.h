// Finds out how much of a plan this kernel grants, and explains what it refuses.
#pragma once

#include "collector/backends/perf/subjects.h"

namespace sepia::collector::perf {

// The plan's events or its fallback, each with the kernel side and the precision that it can have here.
// Throws Refusal.
Setup negotiate(const Plan& plan, const Subjects& subjects);

// Why perf_event_open failed with `error`, and the fix.
Refusal refusal_for(int error, const PlannedEvent& planned, bool on_threads = true);

}  // namespace sepia::collector::perf
