#include "collector/backends/timer/process_tree.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::timer {
namespace {

// A burst of work may begin and end between two ticks, so a still clock does not show that a thread sleeps.
constexpr Nanoseconds kWatchedAfterRunning = kSecond;
// A new task takes a while to appear, and its parent's clock to move.
constexpr Nanoseconds kDiscoveryLasts = 25 * kMillisecond;
constexpr Nanoseconds kBetweenDiscoveries = 200 * kMillisecond;

}  // namespace

ProcessTree::ProcessTree(const std::vector<uint32_t>& roots, bool adopts_orphans)
    : adopts_orphans_(adopts_orphans), collector_(static_cast<uint32_t>(::getpid())) {
    for (const uint32_t pid : roots) processes_[pid];
    for (WatchedThread* thread : look()) thread->accounted_for = thread->clock.cpu_time;
}

// The last field of /proc/loadavg is the newest id. Some containers fake it.
bool ProcessTree::may_have_new_tasks(Nanoseconds now) {
    const std::string load = os::read_file("/proc/loadavg").value_or("");
    std::string newest = load.substr(load.rfind(' ') + 1);
    if (newest != newest_task_ || now >= next_discovery_) {
        discovers_until_ = now + (newest != newest_task_ ? kDiscoveryLasts : 0);
        next_discovery_ = now + kBetweenDiscoveries;
        newest_task_ = std::move(newest);
    }
    return now <= discovers_until_;
}

void ProcessTree::add_children(ThreadId parent, std::vector<uint32_t>& new_pids) {
    const std::string children = read_thread_file(parent, "children");
    for (const std::string_view word : text::words(children)) {
        const auto pid = text::parse_integer<uint32_t>(word);
        if (pid && processes_.try_emplace(*pid).second) new_pids.push_back(*pid);
    }
}

bool ProcessTree::update(uint32_t pid, Process& process, bool discovers, std::vector<uint32_t>& new_pids) {
    clockid_t clock{};
    if (::clock_getcpuclockid(static_cast<pid_t>(pid), &clock) != 0) return false;
    const Nanoseconds cpu_time = os::read_clock(clock);
    if (cpu_time == std::exchange(process.cpu_time, cpu_time)) return true;

    // A process that had slept may have slept through the last discovery.
    const Nanoseconds now = os::now();
    discovers |= std::none_of(process.threads.begin(), process.threads.end(), [&](const auto& entry) {
        return now - entry.second.last_ran < kDiscoveryLasts;
    });
    if (discovers) {
        for (const std::string& name : os::list_directory(fmt::format("/proc/{}/task", pid))) {
            if (const auto tid = text::parse_integer<uint32_t>(name)) process.threads[*tid].id = {pid, *tid};
        }
    }
    for (auto entry = process.threads.begin(); entry != process.threads.end();) {
        WatchedThread& thread = entry->second;
        const auto reading = read_thread_clock(thread.id);
        if (reading && (reading->cpu_time != thread.clock.cpu_time || thread.last_ran == 0)) {
            // An exec gives the first thread's id to the thread that called it.
            if (reading->cpu_time < thread.clock.cpu_time) thread.accounted_for = reading->cpu_time;
            if (discovers || now - thread.last_ran >= kDiscoveryLasts) add_children(thread.id, new_pids);
            thread.clock = *reading;
            thread.last_ran = now;
        }
        entry = reading ? std::next(entry) : process.threads.erase(entry);
    }
    return true;
}

std::vector<WatchedThread*> ProcessTree::look() {
    const Nanoseconds now = os::now();
    const bool discovers = may_have_new_tasks(now);
    std::vector<uint32_t> pids;
    pids.reserve(processes_.size());
    for (const auto& [pid, process] : processes_) pids.push_back(pid);
    if (adopts_orphans_ && discovers) add_children({collector_, collector_}, pids);

    std::vector<WatchedThread*> active;
    while (!pids.empty()) {
        const uint32_t pid = pids.back();
        pids.pop_back();
        Process& process = processes_[pid];
        // A collector that attaches to its own shell finds itself.
        if (pid == collector_ || !update(pid, process, discovers, pids)) {
            processes_.erase(pid);
            continue;
        }
        for (auto& [tid, thread] : process.threads) {
            if (thread.last_ran + kWatchedAfterRunning > now) active.push_back(&thread);
        }
    }
    return active;
}

std::vector<const WatchedThread*> ProcessTree::threads() const {
    std::vector<const WatchedThread*> all;
    for (const auto& [pid, process] : processes_) {
        for (const auto& [tid, thread] : process.threads) all.push_back(&thread);
    }
    return all;
}

WatchedThread* ProcessTree::find(ThreadId id) {
    const auto process = processes_.find(id.pid);
    if (process == processes_.end()) return nullptr;
    const auto thread = process->second.threads.find(id.tid);
    return thread != process->second.threads.end() ? &thread->second : nullptr;
}

}  // namespace sepia::collector::timer
