// Sizes the lanes and the stack copy for a plan. BPF's memory is not locked memory, so no ulimit bounds it.
#pragma once

#include "collector/backends/bpf/library.h"
#include "collector/plan/plan.h"
#include "collector/target/target.h"

namespace sepia::collector::bpf {

// The sampler is not wanted where perf's own sample has no stack, and so costs less; nor where it holds what
// only perf knows, such as a memory access. Throws Error for a bad SEPIA_BPF_CALLS.
WantedPrograms programs_for(const Plan& plan);

struct Host {
    uint32_t cpus = 1;
    uint32_t pid_namespace = 0;  // As the settings have it.
    uint32_t ring_bytes = 0;     // The user's choice, or 0.
};

// Throws Error for a bad SEPIA_BPF_RING_KIB.
Host this_host();

sepia_bpf_settings settings_for(const Plan& plan, Scope scope, const Host& host);

}  // namespace sepia::collector::bpf
