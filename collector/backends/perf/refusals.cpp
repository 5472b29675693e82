#include "collector/backends/perf/refusals.h"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <linux/perf_event.h>
#include <cerrno>

#include "collector/plan/branch_records.h"
#include "common/os/capabilities.h"
#include "common/os/files.h"
#include "common/pmu/trace.h"

namespace sepia::collector::perf {
namespace {

Refusal denial(int error, const PlannedEvent& planned, bool on_threads, const Privileges& privileges) {
    const int64_t paranoid = privileges.paranoid;
    const bool has_kernel_fields =
        planned.event.trace && planned.is_sampled() && !(on_threads && pmu::is_system_call(planned.event));
    const int needed = has_kernel_fields ? -1 : !on_threads ? 0 : planned.event.kernel ? 1 : 2;
    const bool privileged = privileges.lift_paranoia();
    if (pmu::is_probe(planned.event) && !privileges.has_sys_admin)
        return {fmt::format("{} needs CAP_SYS_ADMIN, as all probes do", planned.event.name), "Run as root."};
    if (planned.event.trace && paranoid > needed && !privileged) {
        return {fmt::format("{} is denied at perf_event_paranoid={}", planned.event.name, paranoid),
                fmt::format("Run as root{}, or first run: sudo sysctl kernel.perf_event_paranoid={}",
                            paranoid > 2 ? "" : " or with CAP_PERFMON", needed)};
    }
    const bool filtered = privileges.is_filtered;
    // Only Debian's and Ubuntu's kernels know levels above 2. A filter's usual answer is EPERM, theirs
    // EACCES.
    if (paranoid > needed && !privileged && (error == EACCES || !filtered)) {
        return {fmt::format("perf_event_open is denied{} at perf_event_paranoid={}",
                            !on_threads                     ? " for whole CPUs"
                            : planned.event.kernel_required ? " for kernel mode"
                                                            : "",
                            paranoid),
                fmt::format("{}Run: sudo sysctl kernel.perf_event_paranoid={}",
                            privileges.has_perfmon
                                ? "CAP_PERFMON does not lift that level, but CAP_SYS_ADMIN does. "
                                : "",
                            privileges.has_perfmon ? 2 : needed)};
    }
    if (filtered) {
        return {"perf_event_open is denied by a seccomp filter",
                fmt::format("Allow that call in the sandbox; for Docker, add --cap-add {} to 'docker run'.",
                            paranoid > 2 ? "SYS_ADMIN" : "PERFMON")};
    }
    return {fmt::format("perf_event_open is denied ({})", errno_text(error)),
            "Check kernel.perf_event_paranoid, and the SELinux or AppArmor policy."};
}

Refusal ibs_refusal(const pmu::Event& event) {
    if (!event.kernel || !event.user) {
        return {"this kernel cannot limit AMD's IBS to user or kernel code, which takes Linux 6.14",
                "Run as root, and leave out :u and :k."};
    }
    return {"this kernel offers AMD's IBS only for whole CPUs, as do all before Linux 6.2",
            "Run as root, with neither --no-whole-cpus nor an MPI launcher."};
}

}  // namespace

Privileges privileges_here() {
    const int error = errno;  // A caller may have yet to read it, for the same call of refusal_for.
    const Privileges privileges{os::read_number("/proc/sys/kernel/perf_event_paranoid").value_or(2),
                                os::has_capability(CAP_PERFMON), os::has_capability(CAP_SYS_ADMIN),
                                ::prctl(PR_GET_SECCOMP) != 0};
    errno = error;
    return privileges;
}

bool is_denial(int error) {
    return error == EACCES || error == EPERM;
}

bool is_ibs(const pmu::Event& event) {
    return event.pmu.starts_with("ibs_");
}

Refusal refusal_for(int error, const PlannedEvent& planned, bool on_threads, const Privileges& privileges) {
    const std::string& name = planned.event.name;
    if (is_denial(error) || (error == ENOSYS && privileges.is_filtered))
        return denial(error, planned, on_threads, privileges);
    if (error == ESRCH) return {"the process has exited", ""};
    if (error == ENOSYS)
        return {"this kernel has no perf_event_open", "Use one built with CONFIG_PERF_EVENTS."};
    if (error == EMFILE) {
        return {"too few file descriptors for an event on each thread and CPU",
                "Raise 'ulimit -n', or name fewer events."};
    }
    if (!on_threads && (error == ENOENT || error == EBADF) && planned.event.perf_type == PERF_TYPE_SOFTWARE) {
        return {
            "that cgroup has no perf_event controller",
            "Name one in the hierarchy that has it: cgroup v2 under systemd, or /sys/fs/cgroup/perf_event."};
    }
    if (error == EBUSY) return {"another program holds the PMU", "Wait for it to finish."};
    const int64_t most = os::read_number("/proc/sys/kernel/perf_event_max_sample_rate").value_or(INT64_MAX);
    if (error == EINVAL && planned.period == 0 && planned.frequency > static_cast<uint64_t>(most)) {
        return {fmt::format("-F {} is above the kernel's limit of {}", planned.frequency, most),
                "Lower -F, or raise kernel.perf_event_max_sample_rate."};
    }
    if (error == EINVAL && is_ibs(planned.event) && planned.is_sampled() &&
        (on_threads || !planned.event.kernel || !planned.event.user))
        return ibs_refusal(planned.event);
    if (planned.records_branches && (error == EOPNOTSUPP || error == EINVAL) && planned.event.precise == 0) {
        return {
            fmt::format("the kernel offers no branch records with {}. They take Intel's LBR, or AMD's Zen 4 "
                        "and Linux 6.1, and most hypervisors hide them",
                        name),
            kWithoutBranchRecords};
    }
    if (planned.event.trace) {
        return {fmt::format("the kernel refuses {} ({})", name, errno_text(error)),
                pmu::is_probe(planned.event)
                    ? "It cannot probe every instruction or file system. Probe a caller."
                    : "Not every tracepoint can be sampled. Try --count, or leave it out."};
    }
    if (planned.event.precise != 0) {
        return {fmt::format("this machine cannot sample {} that precisely ({})", name, errno_text(error)),
                "Leave out the p modifiers. Virtual machines seldom offer precise sampling."};
    }
    return {fmt::format("this machine cannot {} {} ({})", planned.is_sampled() ? "sample" : "count", name,
                        errno_text(error)),
            "The CPU may lack the event, or its group may need more counters than there are."};
}

}  // namespace sepia::collector::perf
