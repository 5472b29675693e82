// Samples tracepoints, probes and software events, which come in bursts and have fields.
#pragma once

#include <map>

#include "collector/backends/perf/probe_sites.h"
#include "collector/backends/perf/realtime_priority.h"
#include "collector/backends/perf/ring.h"
#include "collector/backends/perf/spare_matcher.h"
#include "collector/backends/perf/subjects.h"
#include "collector/backends/perf/target_processes.h"
#include "common/trace/field_labels.h"

namespace sepia::collector::perf {

// A probe cannot be inherited: the kernel would read its path from the memory of whoever forks, and fail the
// fork. So it is opened on whole CPUs, and the target's hits are picked out and counted here.
class KernelEvents {
public:
    static bool takes(const PlannedEvent& planned);

    // For those of the setup's events that it takes. Maps its rings, and adds to the setup. Throws Refusal,
    // or Error for a function that does not exist.
    KernelEvents(const Plan& plan, const Target& target, Setup& setup);

    // Disabled, or until a launched child's exec. Closes those that were open. Throws as the constructor
    // does.
    void open(const Subjects& subjects, bool paused);
    void enable();
    void disable();
    void close();

    std::vector<int> descriptors() const;

    // The batch has its task records already, in order of time.
    void drain(RecordBatch& batch);

    // After closing and draining. `counts` has a row for each event of the setup.
    void add_counts(std::vector<result::Count>& counts) const;

private:
    struct Source {
        PlannedEvent planned;
        ProbeSites sites;
        trace::FieldLabels labels;
        bool is_on_whole_cpus = false;
        uint64_t total = 0;  // By the kernel's counters, once those are closed.
        Nanoseconds running = 0;
        uint64_t of_strangers = 0;  // Within that total,
        uint64_t of_target = 0;     // by the samples.
    };
    struct Cpu {
        Ring full;
        Ring spare;
        uint32_t stack_copy = 0;
        SpareMatcher matcher;
    };
    struct Opened {
        uint16_t event = 0;
        os::Descriptor spare;  // Leads the other, where there is one.
        os::Descriptor full;
    };

    void map_rings(const Plan& plan, const Target& target, Setup& setup);
    bool has_spare(const Source& source) const;
    perf_event_attr attributes_of(const Source& source, uint64_t offset, bool is_spare,
                                  uint32_t stack_copy) const;
    void open_on(const Subjects& subjects, int id, bool starts_at_exec, uint16_t event, uint64_t offset);
    bool take(std::span<const std::byte> record, bool is_spare, SpareMatcher& matcher, RecordBatch& batch);
    void add_labels(Source& source, std::span<const std::byte> payload, RecordBatch& batch);
    void control(unsigned long request);

    Scope scope_;
    result::StackMode stacks_;
    std::map<uint16_t, Source> sources_;  // By their place in the setup.
    std::map<int, Cpu> cpus_;
    Decoder decoder_;
    std::vector<Opened> opened_;
    std::optional<TargetProcesses> processes_;  // Where probes see strangers.
    bool has_started_;                          // A launched child runs our own code until its exec.
    Nanoseconds start_ = 0;
    std::vector<SampleLabel> labels_;
    std::optional<RealtimePriority> priority_;

    // Since the start.
    uint64_t lost_by_rings_ = 0;
    uint64_t lost_by_events_ = 0;
    uint64_t missed_ = 0;     // By the full rings, as of the last drain.
    uint64_t recovered_ = 0;  // From the spare rings.
    uint64_t reported_lost_ = 0;
};

}  // namespace sepia::collector::perf
