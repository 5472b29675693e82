// How long the target stood in line for a CPU, by the scheduler's own accounts. Those vanish with a thread,
// so they are read a few times a second and at its exit, within a budget. The figure is thus a lower bound.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "collector/records/records.h"
#include "collector/target/target.h"

namespace sepia::collector {

class StarvationMeter {
public:
    explicit StarvationMeter(const Target& target);

    void see(const TaskRecord& record);
    void read_if_due();
    // Before the launched command is reaped.
    void read_launched();
    void set_paused(bool paused);

    // Since the last call. Nothing for the whole machine, and where the kernel keeps no such accounts.
    std::optional<StarvationRecord> take();

private:
    struct Throttling {
        Nanoseconds latest = 0;
        Nanoseconds total = 0;
    };

    void read_all();
    void read_thread(uint32_t pid, uint32_t tid);
    void read_cgroups(uint32_t pid);

    Target target_;
    bool paused_;
    bool was_paused_ = paused_;
    bool is_measured_ = false;
    Nanoseconds next_reading_ = 0;
    size_t exits_read_ = 0;
    std::set<uint32_t> processes_;
    std::unordered_map<uint32_t, Nanoseconds> by_thread_;  // The kernel's total when it was last read.
    // Threads that wake together wait at the same time. So of each process, the longest since `read_all`.
    std::unordered_map<uint32_t, Nanoseconds> longest_;
    Nanoseconds in_line_ = 0;
    std::map<std::string, Throttling> by_cgroup_;
};

// The files cpu.stat of a process's cgroup and of those above it, from the text of /proc/PID/cgroup.
std::vector<std::string> cpu_stat_files(std::string_view membership);

// From the text of such a file, of either version. Nothing where it has no such line.
std::optional<Nanoseconds> throttled_time(std::string_view cpu_stat);

}  // namespace sepia::collector
