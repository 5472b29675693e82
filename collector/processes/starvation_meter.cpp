#include "collector/processes/starvation_meter.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collector/processes/family_poll.h"
#include "collector/target/scope.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr Nanoseconds kBetweenReadings = 190 * kMillisecond;
constexpr Nanoseconds kTimePerCostOfReading = 2000;
constexpr size_t kMostThreadsRead = 128;
constexpr size_t kMostExitsRead = 32;  // Between two readings.
constexpr size_t kMostThreadsKept = 2048;
constexpr size_t kMostCgroupsKept = 64;

}  // namespace

std::vector<std::string> cpu_stat_files(std::string_view membership) {
    std::string mount;
    std::string_view path;
    for (std::string_view line : text::lines(membership)) {
        text::take_until(line, ':');
        const std::vector<std::string_view> controllers = text::split(text::take_until(line, ':'), ',');
        const bool is_version_1 = std::ranges::count(controllers, "cpu") != 0;
        if (!is_version_1 && !(controllers.front().empty() && mount.empty())) continue;
        mount = is_version_1 ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup";
        path = line;
    }
    std::vector<std::string> files;
    if (!path.starts_with('/')) return files;
    // A container has its own cgroup at the top of the mount.
    for (; path.size() > 1; path = path.substr(0, path.rfind('/')))
        files.push_back(fmt::format("{}{}/cpu.stat", mount, path));
    files.push_back(mount + "/cpu.stat");
    return files;
}

std::optional<Nanoseconds> throttled_time(std::string_view cpu_stat) {
    const std::vector<std::string_view> words = text::words(cpu_stat);
    for (size_t index = 0; index + 1 < words.size(); index += 2) {
        const Nanoseconds number = text::parse_integer<uint64_t>(words[index + 1]).value_or(0);
        if (words[index] == "throttled_usec") return number * kMicrosecond;
        if (words[index] == "throttled_time") return number;
    }
    return std::nullopt;
}

StarvationMeter::StarvationMeter(const Target& target)
    : target_(target), paused_(target.paused), processes_(target.processes.begin(), target.processes.end()) {
    if (target.scope == Scope::launched) processes_.insert(target.pid);
    read_all();
    in_line_ = 0;
}

void StarvationMeter::read_thread(uint32_t pid, uint32_t tid) {
    // Its time on a CPU, its time in line, and its turns. A kernel that keeps no account has zeros.
    const std::string line = os::read_file(fmt::format("/proc/{}/task/{}/schedstat", pid, tid)).value_or("");
    const std::vector<std::string_view> fields = text::words(line);
    if (fields.size() != 3 || fields[2] == "0") return;
    const Nanoseconds in_line = text::parse_integer<Nanoseconds>(fields[1]).value_or(0);
    is_measured_ = true;
    // Where the target was running already, so may a thread have been that is seen for the first time.
    const bool is_young = target_.scope == Scope::launched && !was_paused_;
    Nanoseconds& known = by_thread_.try_emplace(tid, is_young ? 0 : in_line).first->second;
    const Nanoseconds more = in_line - std::min(known, in_line);
    known = in_line;
    if (!paused_) longest_[pid] = std::max(longest_[pid], more);
}

void StarvationMeter::read_cgroups(uint32_t pid) {
    for (const std::string& file :
         cpu_stat_files(os::read_file(fmt::format("/proc/{}/cgroup", pid)).value_or(""))) {
        if (by_cgroup_.size() >= kMostCgroupsKept || by_cgroup_.contains(file)) continue;
        if (const auto time = throttled_time(os::read_file(file).value_or(""))) by_cgroup_[file] = {*time};
    }
}

void StarvationMeter::read_all() {
    if (target_.scope == Scope::system) return;
    const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    std::vector<uint32_t> pids = target_.scope == Scope::cgroup
                                     ? running_processes(target_)
                                     : std::vector<uint32_t>(processes_.begin(), processes_.end());
    size_t threads_read = 0;
    for (size_t index = 0; index < pids.size() && threads_read < kMostThreadsRead; ++index) {
        const uint32_t pid = pids[index];
        std::vector<uint32_t> threads = os::threads_of(pid);
        if (threads.empty()) processes_.erase(pid);
        threads.resize(std::min(threads.size(), kMostThreadsRead - threads_read));
        threads_read += threads.size();
        for (const uint32_t tid : threads) read_thread(pid, tid);
        if (target_.scope == Scope::cgroup) continue;
        for (const uint32_t child : children_of(pid, threads)) {
            if (child != static_cast<uint32_t>(::getpid()) && processes_.insert(child).second)
                pids.push_back(child);
        }
    }
    for (auto& [file, throttling] : by_cgroup_) {
        const Nanoseconds time = throttled_time(os::read_file(file).value_or("")).value_or(throttling.latest);
        if (!paused_) throttling.total += time - std::min(time, throttling.latest);
        throttling.latest = time;
    }
    // Again and again, since a launcher such as systemd-run moves the command.
    if (!pids.empty()) read_cgroups(pids.back());

    for (const auto& [pid, time] : std::exchange(longest_, {})) in_line_ += time;
    if (by_thread_.size() >= kMostThreadsKept / 2)
        std::erase_if(by_thread_,
                      [](const auto& entry) { return !os::exists(fmt::format("/proc/{}", entry.first)); });
    exits_read_ = 0;
    const Nanoseconds cost = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    next_reading_ = os::now() + std::max(kBetweenReadings, cost * kTimePerCostOfReading);
}

void StarvationMeter::see(const TaskRecord& record) {
    if (target_.scope == Scope::system) return;
    if (std::holds_alternative<ForkRecord>(record.change) && by_thread_.size() < kMostThreadsKept)
        by_thread_.try_emplace(record.tid, 0);
    if (std::holds_alternative<ExitRecord>(record.change) && exits_read_++ < kMostExitsRead)
        read_thread(record.pid, record.tid);
}

void StarvationMeter::read_if_due() {
    if (os::now() >= next_reading_) read_all();
}

void StarvationMeter::read_launched() {
    if (target_.scope == Scope::launched) read_thread(target_.pid, target_.pid);
}

void StarvationMeter::set_paused(bool paused) {
    if (paused == paused_) return;
    read_all();
    paused_ = paused;
    was_paused_ |= paused;
}

std::optional<StarvationRecord> StarvationMeter::take() {
    read_all();
    if (!is_measured_) return std::nullopt;
    StarvationRecord record{std::exchange(in_line_, 0)};
    // A limit holds back all the cgroups below it, so the times are not added.
    for (auto& [file, throttling] : by_cgroup_)
        record.throttled = std::max(record.throttled.value_or(0), std::exchange(throttling.total, 0));
    return record;
}

}  // namespace sepia::collector
