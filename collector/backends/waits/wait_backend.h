// Adds waits to what a backend measures: every context switch, and at random moments a snapshot of each
// thread that has blocked since the last.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::waits {

enum class Switches : uint8_t {
    from_backend,  // With the wake-ups.
    with_stacks,  // The same, and where each thread blocked. Only those that were blocked before need a look.
    from_perf,
    polled,  // The backend makes them up from /proc.
};

using OpenBackend = std::unique_ptr<Backend> (*)(const Plan&, const Target&);

// Its events are those of the backend that `open` gives, and then the blocked and the runnable one.
// Throws Refusal.
std::unique_ptr<Backend> follow_waits(OpenBackend open, Switches switches, const Plan& plan,
                                      const Target& target);

}  // namespace sepia::collector::waits
