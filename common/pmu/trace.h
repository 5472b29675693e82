// What a tracepoint or a function's entry has beyond other events.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/pmu/event.h"

namespace sepia::pmu {

struct Trace {
    enum class Kind : uint8_t { tracepoint, user_function, kernel_function };

    Kind kind = Kind::tracepoint;
    std::string format;    // Of a tracepoint.
    std::string function;  // As typed.
    std::string file;      // As typed; empty for the program and its libraries.
};

inline bool is_probe(const Event& event) {
    return event.trace && event.trace->kind != Trace::Kind::tracepoint;
}

// Its samples are taken with the user's registers, and any user may have those of their own processes.
inline bool is_system_call(const Event& event) {
    return event.trace && event.name.starts_with("syscalls:");
}

// Counted by the kernel's own code, one by one: a tracepoint, a probe, or a software event that is no clock.
inline bool is_kernel_event(const Event& event) {
    return event.trace || (event.pmu == "software" && event.unit != EventUnit::nanoseconds);
}

class Catalog;

// As Catalog::resolve, but also for "SYSTEM:NAME" with globs, "uprobe:[FILE:]FUNCTION" and "kprobe:FUNCTION".
std::vector<Event> resolve_with_traces(const Catalog& catalog, std::string_view typed);

}  // namespace sepia::pmu
