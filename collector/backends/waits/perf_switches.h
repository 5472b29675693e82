// Context switches from perf_event_open, which any user may see of their own threads; and, where
// tracepoints are permitted, the wake-ups between them.
#pragma once

#include "collector/backends/perf/ring.h"
#include "collector/backends/perf/subjects.h"

namespace sepia::collector::waits {

class PerfSwitches {
public:
    // Throws Refusal.
    PerfSwitches(const Plan& plan, const Target& target);

    // Why wake-ups are not seen, and the fix; or empty.
    const std::string& why_no_wakeups() const { return why_no_wakeups_; }

    std::vector<int> descriptors() const;
    void set_enabled(bool enabled);

    // Returns how many records were lost since the last call.
    uint64_t drain(RecordBatch& batch);

private:
    struct CpuRing {
        int cpu = 0;
        perf::Ring ring;
    };

    void map_rings(const Plan& plan);
    void open_switches();
    void open_wakeups();
    bool open_tracepoint(uint64_t id, const char* filter);
    bool decode(std::span<const std::byte> bytes, int cpu, RecordBatch& batch, uint64_t& lost) const;

    Target target_;
    perf::Subjects subjects_;
    std::vector<CpuRing> rings_;
    std::vector<os::Descriptor> switches_;
    std::vector<os::Descriptor> wakeups_;
    uint32_t woken_offset_ = 0;  // Of the woken thread's id, in the tracepoint's record.
    uint64_t wakeup_type_ = 0;   // With which that record starts.
    std::string why_no_wakeups_;
};

}  // namespace sepia::collector::waits
