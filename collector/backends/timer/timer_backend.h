// The backend that needs no privilege: it samples each thread by its CPU time, from inside or through ptrace.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::timer {

// Throws Refusal.
std::unique_ptr<Backend> open(const Plan& plan, const Target& target);

}  // namespace sepia::collector::timer
