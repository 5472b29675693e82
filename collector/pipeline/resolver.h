// Turns records into rows: follows the target's tasks, unwinds each sample, and interns its stack.
#pragma once

#include "collector/instrumentation/annotations.h"
#include "collector/pipeline/clock_rate.h"
#include "collector/pipeline/head_start.h"
#include "collector/pipeline/recent_stacks.h"
#include "collector/pipeline/stack_table.h"
#include "collector/pipeline/timeline.h"
#include "collector/plan/plan.h"
#include "collector/regions/region_filter.h"
#include "collector/tracking/global_variables.h"
#include "collector/tracking/task_table.h"

namespace sepia::collector {

namespace waits {
class Ledger;
}

struct ResolverSettings {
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
};

// Belongs to the resolving thread.
class Resolver {
public:
    explicit Resolver(ResolverSettings settings);
    ~Resolver();

    // A large batch is unwound by up to `threads` threads, with the same outcome.
    void resolve(RecordBatch& batch, unsigned threads = 1);

    // All that was resolved since the last call.
    Increment take_increment();
    size_t pending_rows() const {
        return output_.samples.size() + output_.stacks.size() + output_.spans.size();
    }

    void forget_locations(finalize::Namer::SourceId source);

private:
    void apply(const TaskRecord& record);
    void follow_waits();
    void end_part();
    void add_sample(const SampleRecord& record, const Unwound* unwound = nullptr);
    void add_details(const SampleDetails& details, const AddressSpace& code, result::Sample& sample);
    Nanoseconds cpu_time_of(const SampleRecord& record, TrackedThread& thread);
    void leave_out(const SampleRecord& record, Nanoseconds cpu_time, bool is_undecided);
    result::StackRoot find_user_frames(const SampleRecord& record, TrackedThread& thread,
                                       const Unwound* unwound);
    result::StackId intern_user_callers(const SampleRecord& record, TrackedProcess& process,
                                        result::StackRoot root, const Unwound* unwound);
    result::StackRoot follow_chain(const SampleRecord& record, TrackedProcess& process);
    result::LocationId locate(TrackedProcess& process, RuntimeAddress address);
    result::ThreadId write_thread(TrackedThread& thread);
    result::ThreadId row_of_announcer(uint32_t pid, uint32_t tid);

    ResolverSettings settings_;
    Increment output_;
    TaskTable tasks_;
    StackTable stacks_{output_};
    RecentStacks recent_stacks_;
    HeadStart head_start_;
    GlobalVariables variables_{settings_.search_directories};
    Timeline timeline_{output_, settings_.start};
    Annotations annotations_{timeline_,
                             [this](uint32_t pid, uint32_t tid) { return row_of_announcer(pid, tid); }};
    RegionFilter regions_{settings_.regions, settings_.search_directories};
    std::vector<std::optional<ClockRate>> clock_rates_;  // By event, for those that count cycles.
    std::vector<bool> is_of_first_event_;                // By event: a hybrid CPU has one for each core type.
    std::unique_ptr<waits::Ledger> waits_;               // Null unless an event is of waits.
    SharedModule kernel_;
    SharedModule unknown_;
    result::ProcessId next_process_ = 0;
    result::ThreadId next_thread_ = 0;
    std::vector<RuntimeAddress> user_frames_;  // Of the sample in hand, innermost first.
};

}  // namespace sepia::collector
