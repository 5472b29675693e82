// What a recording says about itself: its events, its machine, and the code that ran.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "arch/machine_names.h"
#include "collector/perf_records/layout.h"
#include "common/os/clock.h"

namespace sepia::collector::perf_data {

inline constexpr const char* kKernelPath = "[kernel.kallsyms]";
inline constexpr size_t kMostEvents = 4096;

struct RecordedEvent {
    perf_event_attr attributes{};
    perf_records::Layout layout{attributes};
    std::string name;     // As perf wrote it, or empty.
    uint32_t leader = 0;  // Of its group: an index of the events.
};

// One event on one CPU or thread.
struct Counter {
    uint32_t event = 0;
    std::optional<uint32_t> cpu;
};

struct Tracepoint {
    std::string name;    // "sched:sched_switch"
    std::string format;  // Its file of that name in tracefs, or empty.
};

// A module, or a program that was loaded into the kernel.
struct KernelCode {
    uint64_t end = 0;
    std::string module;
    std::string function;  // Where all of it is one.
};

// A pipe's recording gives much of this bit by bit, among its samples. What is not known is empty or 0.
struct Recording {
    std::vector<RecordedEvent> events;
    std::unordered_map<uint64_t, Counter> counters;  // By id.
    std::map<uint32_t, std::string> pmus;            // By perf_event_attr::type.
    std::map<uint64_t, Tracepoint> tracepoints;      // By perf_event_attr::config.

    std::string host;
    std::string kernel_release;
    std::string architecture;
    std::string perf_version;
    std::string cpu_name;
    std::string cpu_id;  // "GenuineIntel,6,85,4"
    uint32_t cpu_count = 0;
    uint32_t threads_per_core = 0;
    std::vector<std::string> command;
    bool is_of_perf_stat = false;
    bool has_thread_files = false;
    bool has_processor_trace = false;  // Of Intel PT.

    // In the time of day, from its file's own date. Nothing in it says when it was made.
    Nanoseconds written = 0;
    Nanoseconds duration = 0;

    std::map<std::string, std::set<std::string>> build_ids;  // By path; containers can make that several.
    std::string kernel_symbol;                               // "_text", say,
    uint64_t kernel_symbol_address = 0;                      // and where it was.
    std::map<uint64_t, KernelCode> kernel_code;              // By its start.
    std::unordered_map<uint64_t, std::string> cgroups;       // By id.
    std::unordered_map<uint32_t, uint64_t> cgroup_of_process;

    // Whether Sepia can read its programs. Taken to be so where it does not say.
    bool is_native() const { return architecture.empty() || arch::is_of_family(architecture); }
};

}  // namespace sepia::collector::perf_data
