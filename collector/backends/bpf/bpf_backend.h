// The perf backend's events, with BPF programs to take the samples and to see the switches.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::bpf {

// Throws Refusal.
std::unique_ptr<Backend> open(const Plan& plan, const Target& target);

}  // namespace sepia::collector::bpf
