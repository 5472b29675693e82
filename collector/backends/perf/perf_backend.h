// The driverless backend, on perf_event_open.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::perf {

// Throws Refusal.
std::unique_ptr<Backend> open(const Plan& plan, const Target& target);

}  // namespace sepia::collector::perf
