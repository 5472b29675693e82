// What to measure: an analysis makes a plan, and a backend carries it out.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "common/pmu/event.h"
#include "common/result/rows.h"

namespace sepia::collector {

// A little longer than was asked for. A program that works by a round period of the clock would otherwise be
// met at the same point of it every time; this way the point moves through the whole of it in 126 samples.
constexpr uint64_t clock_period(uint64_t frequency) {
    return 1'007'919'000 / frequency;
}

struct PlannedEvent {
    pmu::Event event;
    uint32_t group = 0;      // Events of one group, and one PMU, are on it together. The first leads.
    uint64_t period = 0;     // A sample after so many events; or, where this is 0,
    uint64_t frequency = 0;  // so many samples a second of CPU time. With both 0 it is only counted.
    bool measures_cpu_time = false;
    bool samples_memory = false;  // With each access's address, latency and source.
    bool records_branches =
        false;  // Its samples carry the branches before them, in the modes that it counts.
    result::ThreadState state = result::ThreadState::running;
    result::HeapRole heap = result::HeapRole::none;

    bool is_sampled() const { return period != 0 || frequency != 0; }
    bool samples_cpu_time() const { return is_sampled() && measures_cpu_time; }
};

class Backend;
struct Plan;
struct Shim;
struct Target;

// The backend of an analysis whose records come from a shim alone. It takes the place of the usual ones.
struct OwnBackend {
    const char* name = nullptr;
    const char* reason = nullptr;
    std::unique_ptr<Backend> (*open)(const Plan&, const Target&) = nullptr;
};

struct Plan {
    std::vector<PlannedEvent> events;
    std::vector<PlannedEvent> fallback;  // What serves as well where the PMU turns out to be unusable.
    result::StackMode stacks = result::StackMode::full;
    uint32_t stack_copy_bytes = 0;  // The most of a stack to copy for a sample; 0 leaves it to the backend.
    result::Traits traits;
    bool follows_waits = false;         // Also account for the time that threads spend off the CPU.
    bool follows_runtimes = true;       // Into the frames of Python, Java and JavaScript.
    bool reads_arguments = true;        // Of each program that the target runs.
    bool may_load_driver = true;        // Where it is installed but not loaded.
    bool may_sample_whole_cpus = true;  // And pick out the target's samples, where its threads will not do.
    uint64_t trace_limit = 0;           // Of a trace of calls, in stored bytes. 0 where there is none.
    uint32_t collectors_on_host = 1;    // One for each rank of an MPI job. They share its memory.
    OwnBackend own_backend;
    std::vector<std::string> regions;  // For a backend that can leave out the rest by itself.
    std::vector<const Shim*> shims;    // To preload beside the backend: see collector/shims/shim.h.

    bool reads_script_frames() const { return follows_runtimes && stacks != result::StackMode::none; }
    // Java's and JavaScript's compiled code has its names even with no stacks.
    bool reads_managed_frames() const { return follows_runtimes && !only_counts(); }

    bool only_counts() const {
        return std::none_of(events.begin(), events.end(),
                            [](const auto& event) { return event.is_sampled(); });
    }
};

}  // namespace sepia::collector
