// Finds out how much of a plan this kernel grants.
#pragma once

#include <functional>
#include <span>

#include "collector/backends/perf/subjects.h"

namespace sepia::collector::perf {

struct Granted {
    Setup setup;
    bool needs_whole_cpus = false;  // Though the target is some threads.
};

// Opens the events as one group, on the target or on a whole CPU, and closes them. 0, or the errno.
using TryGroup = std::function<int(std::span<const PlannedEvent> group, bool on_whole_cpu)>;

// The plan's events or its fallback, each with the kernel side and the precision that it can have here.
// Throws Refusal.
Granted negotiate(const Plan& plan, const Subjects& subjects);
Granted negotiate(const Plan& plan, bool on_threads, const TryGroup& try_group);

// Under MPI, every rank would be interrupted for every other's collector.
bool may_go_to_whole_cpus(const Plan& plan);

}  // namespace sepia::collector::perf
