// The rows of a result. A row's id is its index in its table. docs/result-format.md describes how they are
// stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/os/clock.h"
#include "common/result/ids.h"
#include "common/result/traits.h"
#include "common/text/note.h"
#include "common/units/event_unit.h"

namespace sepia::result {

enum class State : uint8_t {
    collecting,  // Still running, or its collector was killed.
    collected,   // All samples are in, with function names but no lines.
    finalized,
};

struct Run {
    State state = State::collecting;
    std::string sepia_version;
    std::string analysis;        // "hotspots", "events", ...
    std::string command;         // Quoted as for a shell.
    std::string backend;         // "driver", "perf", "timer" or "import".
    std::string backend_reason;  // Why this backend, and not one before it.
    Traits traits;
    StackMode stacks = StackMode::full;
    uint32_t stack_copy_bytes = 0;  // The most of a stack that one sample could carry.

    std::string host;
    std::string kernel;
    std::string cpu_model;  // "GenuineIntel-6-97-2": vendor, family in decimal, model and stepping in hex.
    std::string cpu_name;
    uint32_t cpu_count = 0;
    uint32_t threads_per_core = 0;

    // Under an MPI launcher.
    std::string job;  // Alike in all ranks of one launch.
    std::optional<uint32_t> rank;
    std::optional<uint32_t> rank_count;  // Of the whole job,
    std::string chosen_ranks;            // and those that --ranks named; empty for all.

    Nanoseconds start_monotonic = 0;
    Nanoseconds start_realtime = 0;
    Nanoseconds elapsed = 0;                 // Up to the last commit, while collecting.
    std::optional<Nanoseconds> user_time;    // The target's and its descendants', by the kernel's accounts.
    std::optional<Nanoseconds> system_time;  // Likewise.
    std::optional<Nanoseconds> collector_time;
    std::optional<int32_t> exit_status;  // 128 + its signal, if one killed the target.

    uint64_t lost_samples = 0;      // A ring or the collector's queue was full.
    uint64_t lost_records = 0;      // Mappings, names, forks and exits, likewise.
    uint64_t throttles = 0;         // Times that sampling was held back for interrupting too often.
    uint64_t shortened_stacks = 0;  // Samples whose stack copy the collector cut in order to keep up.

    // Samples that were taken and then left out on purpose: outside the regions, or in a pause.
    std::string regions;             // The functions of --region, joined by ", ".
    Nanoseconds left_out_time = 0;   // The CPU time that they stood for.
    uint64_t left_out_samples = 0;   // Of the first event,
    uint64_t undecided_samples = 0;  // and those among them whose stack ended before any region.
};

// One event on one PMU. A hybrid CPU has a row of the same name for each core type.
struct Event {
    std::string name;
    EventUnit unit = EventUnit::events;  // Of a period.
    std::string pmu;
    std::string core_type;           // "core", "atom" or "lowpower"; empty for a software event.
    uint32_t group = 0;              // Events of one group were on the PMU together.
    uint64_t period = 0;             // The fixed period, or 0.
    uint64_t frequency = 0;          // Samples asked for in a second of CPU time, or 0.
    bool measures_cpu_time = false;  // Its samples carry nanoseconds.
    bool user = true;
    bool kernel = true;
    uint32_t precise = 0;
    ThreadState state = ThreadState::running;  // Else a sample is a wait, and its period is nanoseconds.
    HeapRole heap = HeapRole::none;
};

// An event's total over an interval, unscaled. It was on the PMU for `running` out of `enabled`.
struct Count {
    EventId event = 0;
    uint32_t repetition = 0;
    std::optional<uint32_t> cpu;  // Absent for all CPUs together.
    Nanoseconds start = 0;        // From the run's start.
    Nanoseconds end = 0;
    uint64_t value = 0;
    Nanoseconds enabled = 0;
    Nanoseconds running = 0;
    bool scaled = false;  // The value is already the estimate for all of `enabled`, as perf stat prints it.

    long double estimate() const {
        if (running == 0) return 0;
        return scaled ? value : value * (static_cast<long double>(enabled) / running);
    }
};

// One program image: an exec starts a new row with the same pid. Only sampled ones are stored.
struct Process {
    uint32_t pid = 0;
    std::string name;
    std::string cgroup;
};

struct Thread {
    ProcessId process = 0;
    uint32_t tid = 0;
    std::string name;  // The last that it had.
};

// A thread's life within the collection. The three states add up to `end - start`.
struct ThreadTime {
    ThreadId thread = 0;
    Nanoseconds start = 0;  // From the run's start.
    Nanoseconds end = 0;
    Nanoseconds running = 0;
    Nanoseconds runnable = 0;
    Nanoseconds blocked = 0;
    uint64_t waits = 0;        // Times that it blocked,
    uint64_t preemptions = 0;  // and that it lost the CPU without blocking.
    bool exited = false;
};

struct Module {
    ModuleKind kind = ModuleKind::file;
    std::string name;  // "libc.so.6", "[vdso]", "vmlinux"
    std::string path;
    std::string build_id;  // Lower-case hex, or empty; then size and time tell whether a file is still it.
    uint64_t file_size = 0;
    Nanoseconds modified = 0;
    SymbolSource symbols = SymbolSource::none;
    bool has_lines = false;
    std::string problem;  // Why it could not be read, or empty.
};

struct File {
    std::string path;
};

// (module, full_name, file) tells functions apart. Inlined copies and compiler clones share their origin's
// row.
struct Function {
    ModuleId module = 0;
    std::string name;       // Bare: "ns::f<int>", or "libfoo.so+0x1a40".
    std::string full_name;  // With its parameters.
    FileId file = kNoFile;  // Where it is declared.
    uint32_t line = 0;
    uint64_t start = 0;  // Its own code, in the module's addresses. Both 0 where it was only seen inlined.
    uint64_t size = 0;
    bool named = true;  // False for "module+0xSTART".

    bool operator==(const Function&) const = default;
};

// A source line within a function, which may be inlined at another source frame with a lower id.
struct SourceFrame {
    FunctionId function = 0;
    FileId file = kNoFile;
    uint32_t line = 0;
    SourceFrameId inlined_at = kNoSourceFrame;
};

// A sampled instruction, the last byte of a call instruction on a stack, or a line of a script.
struct Location {
    ModuleId module = 0;
    uint64_t address = 0;
    FunctionId function = 0;                // The one whose machine code holds it.
    SourceFrameId source = kNoSourceFrame;  // The innermost. Its chain ends in a frame of `function`.
    // 0, or 1 more than the id of the native location that this one is shown in place of, such as an
    // interpreter's loop. That has a lower id, and may in turn hide its caller.
    uint32_t replaced = 0;
};

// The stack `caller`, which has a lower id, and one more call. Equal stacks may have several ids.
struct StackNode {
    StackId caller = 0;
    LocationId location = 0;
};

// One key and value, and through `outer`, which has a lower id, the rest of a set of them.
struct Label {
    std::string key;  // "mark", "task", "wait", or a tracepoint's field.
    std::string value;
    LabelId outer = kNoLabel;
};

enum class SpanKind : uint8_t {
    pause,  // Nothing was collected.
    mark,   // A moment, named by its label.
    // The target announced these, and their labels name them.
    task,
    frame,
    region,
    // What a thread did, or mostly did where it changed too often to keep each change.
    running,
    runnable,
    blocked,
};

// A stretch of time. A reader passes over the kinds that it does not know.
struct Span {
    SpanKind kind = SpanKind::pause;
    LabelId label = kNoLabel;
    ThreadId thread = kEveryThread;
    uint64_t start_microseconds = 0;  // From the run's start.
    uint64_t microseconds = 0;
};

struct Sample {
    uint64_t microseconds = 0;  // From the run's start.
    uint64_t period = 0;        // The events that it stands for.
    Nanoseconds cpu_time = 0;   // The CPU time that it stands for, if its event measures that.
    ThreadId thread = 0;
    uint32_t cpu = 0;
    EventId event = 0;
    StackId callers = 0;
    LocationId leaf = 0;
    LabelId labels = kNoLabel;
    // Of a memory access; else 0.
    uint32_t latency = 0;       // In cycles.
    uint64_t data_address = 0;  // Also 0 for the kernel's.
    uint64_t data_source = 0;   // As perf_mem_data_src.
    // Of the heap, where the period is bytes; else 0.
    uint64_t blocks = 0;    // That it stands for.
    uint64_t variance = 0;  // Of its period, divided by the event's.
    uint32_t merged = 0;    // The sampled blocks that it sums up.

    uint64_t count() const { return merged == 0 ? 1 : merged; }
};

// A cache behind the SQL views, with inlined functions apart. Weights are nanoseconds where the event
// measures CPU time, and periods otherwise.
struct FunctionTotal {
    EventId event = 0;
    FunctionId function = 0;
    uint64_t self_samples = 0;
    uint64_t self_weight = 0;
    uint64_t total_weight = 0;  // Recursion counts once.
};

// Likewise, by thread.
struct ThreadTotal {
    EventId event = 0;
    ThreadId thread = 0;
    uint64_t samples = 0;
    uint64_t weight = 0;
};

}  // namespace sepia::result
