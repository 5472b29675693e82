// What Linux says of this machine's Intel PT, and the event that Sepia asks it for.
#pragma once

#include <linux/perf_event.h>

#include "collector/processor_trace/trace.h"

namespace sepia::collector::pt {

struct TracePmu {
    uint32_t type = 0;
    uint32_t filters = 0;  // Ranges of addresses.
    Trace trace;           // With its settings, and nothing in it yet.

    // User code alone, with all the timing that the CPU has.
    perf_event_attr attributes() const;
};

// Throws Error, naming what works instead, where there is none.
TracePmu find_trace_pmu();

}  // namespace sepia::collector::pt
