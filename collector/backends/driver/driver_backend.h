// Sampling through Sepia's own kernel driver.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::driver {

// Throws Refusal.
std::unique_ptr<Backend> open(const Plan& plan, const Target& target);

}  // namespace sepia::collector::driver
