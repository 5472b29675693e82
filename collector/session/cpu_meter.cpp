#include "collector/session/cpu_meter.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

CpuTime time_of(const os::ProcessStatus& status) {
    return {status.user_time, status.system_time};
}

CpuTime time_of_descendants(const std::vector<uint32_t>& roots) {
    const std::vector<uint32_t> family = os::with_descendants(roots);
    CpuTime time;
    for (size_t index = roots.size(); index < family.size(); ++index) {
        if (const auto status = os::status_of(family[index])) time = time + time_of(*status);
    }
    return time;
}

bool has_children() {
    siginfo_t info{};
    return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// The first line of /proc/stat: cpu USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ ...
CpuTime time_of_system() {
    const std::string stat = os::read_file("/proc/stat").value_or("");
    const auto fields = text::words(std::string_view(stat).substr(0, stat.find('\n')));
    if (fields.size() < 8) return {};
    const auto time = [&](size_t field) {
        return text::parse_integer<uint64_t>(fields[field]).value_or(0) * (kSecond / ::sysconf(_SC_CLK_TCK));
    };
    return {time(1) + time(2), time(3) + time(6) + time(7)};
}

}  // namespace

CpuMeter::CpuMeter(const Target& target, const Child* child) : target_(target), child_(child) {
    const auto& attached = target.processes;
    for (const uint32_t pid : attached) {
        const auto status = os::status_of(pid);
        if (status && std::find(attached.begin(), attached.end(), status->parent) == attached.end()) {
            roots_[pid] = {status->started};
        }
    }
}

void CpuMeter::watch() {
    if (target_.scope == Scope::cgroup) watch_cgroup();
    for (auto& [pid, account] : roots_) {
        if (account.ended) continue;
        const auto status = os::status_of(pid);
        const bool is_there = status && status->started == account.identity;
        if (is_there) account.latest = time_of(*status);
        account.ended = !is_there || status->has_ended;
    }
}

void CpuMeter::watch_cgroup() {
    struct stat directory {};
    const auto stat = os::read_file(target_.cgroup + "/cpu.stat");
    if (!stat || ::stat(target_.cgroup.c_str(), &directory) != 0) return;
    if (directory.st_ino != cgroup_.identity) of_former_cgroups_ = of_former_cgroups_ + cgroup_.latest;
    cgroup_ = {directory.st_ino};
    const auto words = text::words(*stat);
    for (size_t index = 0; index + 1 < words.size(); index += 2) {
        const Nanoseconds time = text::parse_integer<uint64_t>(words[index + 1]).value_or(0) * kMicrosecond;
        if (words[index] == "user_usec") cgroup_.latest.user = time;
        if (words[index] == "system_usec") cgroup_.latest.system = time;
    }
}

bool CpuMeter::targets_ended() const {
    return target_.scope == Scope::processes &&
           std::all_of(roots_.begin(), roots_.end(), [](const auto& root) { return root.second.ended; });
}

CpuTime CpuMeter::read() {
    watch();
    switch (target_.scope) {
        case Scope::launched:
            return child_->cpu_time() +
                   (has_children() ? time_of_descendants({static_cast<uint32_t>(::getpid())}) : CpuTime{});
        case Scope::cgroup:
            return of_former_cgroups_ + cgroup_.latest;
        case Scope::system:
            return time_of_system();
        case Scope::processes:
            break;
    }
    CpuTime time;
    std::vector<uint32_t> living;
    for (const auto& [pid, account] : roots_) {
        time = time + account.latest;
        if (!account.ended) living.push_back(pid);
    }
    return time + time_of_descendants(living);
}

}  // namespace sepia::collector
