// What /proc tells of a running thread. Each function copes with the thread being gone.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/tracking/proc_maps.h"

namespace sepia::collector::timer {

struct ThreadId {
    uint32_t pid = 0;
    uint32_t tid = 0;
};

struct ThreadClock {
    Nanoseconds cpu_time = 0;  // Of a running thread, as of the last tick.
    uint64_t turns = 0;        // How often it was put on a CPU.
    Nanoseconds in_line = 0;   // For a CPU. A wait is added when it ends.
};

struct ThreadStatus {
    std::string name;
    bool is_runnable = false;
    bool has_ended = false;
    uint32_t parent = 0;
    uint32_t tracer = 0;
    uint64_t sleeps = 0;  // Voluntary context switches.
    uint64_t preemptions = 0;
    // Bit N - 1 stands for signal N.
    uint64_t caught = 0;
    uint64_t ignored = 0;
    uint64_t blocked = 0;
    uint64_t pending = 0;
    uint64_t pending_for_process = 0;
};

// Empty where it cannot be read.
std::string read_thread_file(ThreadId thread, std::string_view name);

bool thread_exists(uint32_t tid);
// Nothing where the kernel keeps no such accounts.
std::optional<ThreadClock> parse_schedstat(std::string_view line);
std::optional<ThreadClock> read_thread_clock(ThreadId thread);
uint32_t read_last_cpu(ThreadId thread);
ThreadStatus parse_status(std::string_view status);

// A script may have run a program, and built another that took its path and inode number, since the last
// drain. /proc gives no generation to tell them apart, but the file's times do.
bool was_replaced_since(Nanoseconds time, const MappingRecord& mapping);

// As the agent reckons it, from the contents of /proc/PID/auxv.
uint64_t image_of(std::string_view auxiliary_vector);

}  // namespace sepia::collector::timer
