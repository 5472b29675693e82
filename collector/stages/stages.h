// The stages that turn records into rows, in their order, with what they know at the record in hand.
#pragma once

#include "collector/managed/managed_stacks.h"
#include "collector/plan/plan.h"
#include "collector/python/merger.h"
#include "collector/regions/region_filter.h"
#include "collector/stacks/sample_unwinder.h"
#include "collector/stacks/stack_interner.h"
#include "collector/stages/cpu_times.h"
#include "collector/tables/thread_rows.h"
#include "collector/tables/timeline.h"
#include "collector/tracking/global_variables.h"

namespace sepia::collector {

struct StageSettings {
    std::vector<PlannedEvent> events;
    result::StackMode stacks = result::StackMode::full;
    uint32_t stack_copy_bytes = 0;
    Nanoseconds start = 0;
    std::vector<std::string> search_directories;
    bool attaches = false;  // Processes may be running already, and are then looked up in /proc;
    std::vector<uint32_t> running_processes;  // these at once, before they can exit.
    std::vector<std::string> regions;
    std::string program;               // The launched one, or empty.
    RecordedCode* recorded = nullptr;  // For records from another time or machine: /proc is then never read.
    bool follows_runtimes = false;
    ManagedSettings managed;
    ProcessSettings processes;
    uint64_t trace_limit = 0;  // As in the Plan.
};

// Belongs to the resolving thread. A stage uses only those above it.
struct Stages {
    explicit Stages(StageSettings given) : settings(std::move(given)) {}
    Stages(const Stages&) = delete;
    Stages& operator=(const Stages&) = delete;

    StageSettings settings;
    Increment output;

    TaskTable tasks{settings.search_directories, settings.recorded};
    ThreadRows threads{output, tasks};
    Timeline timeline{output, settings.start};
    CpuTimes cpu_times{settings.events};
    SampleUnwinder unwinder{settings.stacks, settings.stack_copy_bytes};
    ScriptPlaces scripts;
    python::Merger python{scripts, settings.follows_runtimes};
    ManagedStacks managed{settings.managed, settings.stacks, scripts};
    RegionFilter regions{settings.regions, settings.search_directories, scripts};
    FrameMaker frames{tasks.announced(),
                      settings.recorded != nullptr ? settings.recorded->kernel() : nullptr};
    StackInterner stacks{output, frames, scripts};
    GlobalVariables variables{settings.search_directories};
};

}  // namespace sepia::collector
