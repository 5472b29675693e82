#include "collector/backends/timer/refusals.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include <cerrno>

#include "collector/backends/timer/tracer.h"
#include "common/os/capabilities.h"
#include "common/os/files.h"
#include "common/os/processes.h"

namespace sepia::collector::timer {
namespace {

Refusal ptrace_refusal(int error, uint32_t pid) {
    if (error == ESRCH) return {fmt::format("there is no process {}", pid), "Check the pid."};
    const ThreadStatus status = parse_status(read_thread_file({pid, pid}, "status"));
    if (status.tracer != 0) {
        return {fmt::format("process {} is already traced by process {}", pid, status.tracer),
                "Detach that debugger first."};
    }
    // No process has id 0, so only a filter gives another answer than ESRCH.
    if (probe_ptrace(0) != ESRCH) {
        return {"ptrace is denied by a seccomp filter",
                "Allow that call in the sandbox; for Docker, add --cap-add SYS_PTRACE to 'docker run'."};
    }
    const bool privileged = os::has_capability(CAP_SYS_PTRACE);
    struct stat owner {};
    if (!privileged && ::stat(fmt::format("/proc/{}/auxv", pid).c_str(), &owner) == 0 &&
        owner.st_uid != ::geteuid()) {
        return {fmt::format("process {} is another user's, or has changed its privileges", pid),
                "Run the collector as its owner, or as root."};
    }
    const int64_t scope = os::read_number("/proc/sys/kernel/yama/ptrace_scope").value_or(0);
    if (scope >= 3)
        return {"ptrace is turned off (kernel.yama.ptrace_scope=3)", "Only a reboot lowers that."};
    if (scope > 0 && !privileged) {
        return {fmt::format("ptrace is denied at kernel.yama.ptrace_scope={}", scope),
                "Run: sudo sysctl kernel.yama.ptrace_scope=0"};
    }
    return {fmt::format("ptrace is denied ({})", errno_text(error)), "Check the SELinux or AppArmor policy."};
}

}  // namespace

PlannedEvent cpu_time_event(const Plan& plan) {
    const char* fix = "Use 'collect hotspots', or another backend.";
    const std::vector<PlannedEvent>& events = plan.fallback.empty() ? plan.events : plan.fallback;
    for (const PlannedEvent& planned : events) {
        const pmu::Event& event = planned.event;
        if (event.unit != EventUnit::nanoseconds || !event.user || !event.kernel)
            throw Refusal(fmt::format("it measures only CPU time as a whole, not {}", event.name), fix);
    }
    if (events.size() != 1 || !events.front().is_sampled())
        throw Refusal("it only takes samples, and of one event", fix);

    PlannedEvent planned = events.front();
    if (planned.frequency == 0) planned.frequency = std::max<uint64_t>(kSecond / planned.period, 1);
    planned.period = 0;
    planned.measures_cpu_time = true;
    return planned;
}

std::vector<uint32_t> processes_of(const Target& target) {
    if (target.scope == Scope::launched) return {static_cast<uint32_t>(target.pid)};
    if (target.scope == Scope::processes) return target.processes;
    throw Refusal(fmt::format("it follows processes and their descendants, not {}",
                              target.scope == Scope::cgroup ? "a cgroup" : "the whole system"),
                  "Name the processes with --pid, or use another backend.");
}

std::optional<Refusal> why_none_can_be_traced(const std::vector<uint32_t>& processes) {
    std::optional<Refusal> first;
    for (const uint32_t pid : processes) {
        const int error = probe_ptrace(static_cast<pid_t>(pid));
        if (error == 0) return std::nullopt;
        // Its first thread may have exited.
        for (const uint32_t tid : os::threads_of(pid)) {
            if (tid != pid && probe_ptrace(static_cast<pid_t>(tid)) == 0) return std::nullopt;
        }
        if (!first) first = ptrace_refusal(error, pid);
    }
    return first;
}

}  // namespace sepia::collector::timer
