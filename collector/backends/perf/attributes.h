// Turns planned events into perf_event_attr, and opens them.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "collector/plan/plan.h"
#include "common/os/descriptor.h"

namespace sepia::collector::perf {

perf_event_attr event_attributes(const PlannedEvent& planned, result::StackMode stacks, uint32_t stack_copy);

// An event that counts and reports nothing.
perf_event_attr idle_attributes();

// One that reports mappings, names, forks and exits.
perf_event_attr task_attributes();

// Empty, with errno set, on failure. Drops from `attributes` what an older kernel does not know.
os::Descriptor open_event(perf_event_attr& attributes, pid_t pid, int cpu, int leader = -1,
                          unsigned long flags = 0);

struct Reading {
    uint64_t value = 0;
    Nanoseconds enabled = 0;
    Nanoseconds running = 0;
    uint64_t id = 0;
    uint64_t lost = 0;  // Always 0 before Linux 6.0.
};

// Includes what the event's inherited copies counted.
Reading read_event(const os::Descriptor& event);

}  // namespace sepia::collector::perf
