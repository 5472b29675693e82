// Explains why perf_event_open failed, and names the fix.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::perf {

// What decides whether this process may open an event.
struct Privileges {
    int64_t paranoid = 2;
    bool has_perfmon = false;
    bool has_sys_admin = false;
    bool is_filtered = false;  // By seccomp.

    // Levels above 2 are a patch of Debian's and Ubuntu's. It is older than CAP_PERFMON, and ignores that.
    bool lift_paranoia() const { return has_sys_admin || (has_perfmon && paranoid <= 2); }
};

Privileges privileges_here();

bool is_denial(int error);

// AMD's instruction-based sampling.
bool is_ibs(const pmu::Event& event);

// `error` is the errno.
Refusal refusal_for(int error, const PlannedEvent& planned, bool on_threads = true,
                    const Privileges& privileges = privileges_here());

}  // namespace sepia::collector::perf
