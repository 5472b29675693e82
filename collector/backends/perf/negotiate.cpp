#include "collector/backends/perf/negotiate.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/prctl.h>

#include <cerrno>

#include "collector/backends/perf/attributes.h"
#include "common/os/capabilities.h"
#include "common/os/files.h"
#include "common/pmu/cpu.h"
#include "common/pmu/trace.h"

namespace sepia::collector::perf {
namespace {

constexpr unsigned kHighestPrecision = 3;

bool is_denial(int error) {
    return error == EACCES || error == EPERM;
}

int64_t paranoia() {
    return os::read_number("/proc/sys/kernel/perf_event_paranoid").value_or(2);
}

bool is_privileged() {
    return os::has_capability(CAP_PERFMON) || os::has_capability(CAP_SYS_ADMIN);
}

// 0, or the errno of opening it. Some events, such as those of PERF_METRICS, open only behind their leader.
int try_event(const PlannedEvent& planned, const PlannedEvent* leader, const Plan& plan,
              const Subjects& subjects) {
    const perf_event_attr attributes = event_attributes(planned, plan.stacks, 8);
    const int cpu = (planned.event.cpus.empty() ? pmu::online_cpus() : planned.event.cpus).front();
    for (const int id : subjects.ids()) {
        os::Descriptor led;
        if (leader != nullptr) led = subjects.open(event_attributes(*leader, plan.stacks, 8), id, cpu, false);
        if (subjects.open(attributes, id, cpu, false, led.get())) return 0;
        if (errno != ESRCH) return errno;
    }
    return ESRCH;
}

PlannedEvent negotiate_event(PlannedEvent planned, const PlannedEvent* leader, const Plan& plan,
                             const Subjects& subjects) {
    pmu::Event& event = planned.event;
    if (event.trace) {
        // Closing one takes the kernel tens of milliseconds, so it is not tried out.
        event.kernel = !pmu::is_system_call(event) || is_privileged() || paranoia() < 2;
        return planned;
    }
    // These happen in the kernel alone, so without it they would count a false zero.
    event.kernel_required |= event.kernel && event.perf_type == PERF_TYPE_SOFTWARE &&
                             (event.perf_config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                              event.perf_config == PERF_COUNT_SW_CPU_MIGRATIONS);
    int error = try_event(planned, leader, plan, subjects);
    if (is_denial(error) && event.kernel && event.user && !event.kernel_required) {
        event.kernel = false;
        error = try_event(planned, leader, plan, subjects);
    }
    if (error != 0) throw refusal_for(error, planned, subjects.are_threads());

    // A precise sample has the address of the overflow, but the registers and stack of the later interrupt.
    // Unwinding that mixture gives wrong callers, so only flat profiles are made precise unasked.
    if (planned.measures_cpu_time && event.registers && event.precise == 0 &&
        plan.stacks == result::StackMode::none) {
        for (event.precise = kHighestPrecision; event.precise > 0; --event.precise) {
            if (try_event(planned, leader, plan, subjects) == 0) break;
        }
    }
    return planned;
}

Setup negotiate_events(const std::vector<PlannedEvent>& events, const Plan& plan, const Subjects& subjects) {
    Setup setup;
    bool lost_kernel = false;
    for (const PlannedEvent& planned : events) {
        const auto leader = std::find_if(setup.events.begin(), setup.events.end(), [&](const auto& other) {
            return other.group == planned.group && other.event.pmu == planned.event.pmu;
        });
        setup.events.push_back(
            negotiate_event(planned, leader == setup.events.end() ? nullptr : &*leader, plan, subjects));
        // For CPU time the summary says this itself, with how much time it concerns.
        lost_kernel |= planned.event.kernel && !setup.events.back().event.kernel &&
                       !planned.measures_cpu_time && !planned.event.trace;
    }
    if (lost_kernel) {
        setup.notes.emplace_back(
            "Events in kernel mode were left out, as this user may not measure the kernel. To include them, "
            "run: sudo sysctl kernel.perf_event_paranoid=1");
    }
    return setup;
}

Refusal denial(int error, const PlannedEvent& planned, bool on_threads) {
    const int64_t paranoid = paranoia();
    const bool has_kernel_fields =
        planned.event.trace && planned.is_sampled() && !(on_threads && pmu::is_system_call(planned.event));
    const int needed = has_kernel_fields ? -1 : !on_threads ? 0 : planned.event.kernel ? 1 : 2;
    const bool privileged = is_privileged();
    if (pmu::is_probe(planned.event) && !os::has_capability(CAP_SYS_ADMIN))
        return {fmt::format("{} needs CAP_SYS_ADMIN, as all probes do", planned.event.name), "Run as root."};
    if (planned.event.trace && paranoid > needed && !privileged) {
        return {
            fmt::format("{} is denied at perf_event_paranoid={}", planned.event.name, paranoid),
            fmt::format(
                "Run as root or with CAP_PERFMON, or first run: sudo sysctl kernel.perf_event_paranoid={}",
                needed)};
    }
    const bool filtered = ::prctl(PR_GET_SECCOMP) != 0;
    // Only Debian's and Ubuntu's kernels know levels above 2. A filter's usual answer is EPERM, theirs
    // EACCES.
    if (paranoid > needed && !privileged && (error == EACCES || !filtered)) {
        return {fmt::format("perf_event_open is denied{} at perf_event_paranoid={}",
                            !on_threads                     ? " for whole CPUs"
                            : planned.event.kernel_required ? " for kernel mode"
                                                            : "",
                            paranoid),
                fmt::format("Run: sudo sysctl kernel.perf_event_paranoid={}", needed)};
    }
    if (filtered) {
        return {"perf_event_open is denied by a seccomp filter",
                "Allow that call in the sandbox; for Docker, add --cap-add PERFMON to 'docker run'."};
    }
    return {fmt::format("perf_event_open is denied ({})", errno_text(error)),
            "Check kernel.perf_event_paranoid, and the SELinux or AppArmor policy."};
}

}  // namespace

Setup negotiate(const Plan& plan, const Subjects& subjects) {
    try {
        return negotiate_events(plan.events, plan, subjects);
    } catch (const Refusal& refusal) {
        if (plan.fallback.empty()) throw;
        Setup setup = negotiate_events(plan.fallback, plan, subjects);
        setup.notes.push_back(fmt::format("Sampled {} in place of {}: {}. {}",
                                          plan.fallback.front().event.name, plan.events.front().event.name,
                                          refusal.what(), refusal.fix()));
        return setup;
    }
}

Refusal refusal_for(int error, const PlannedEvent& planned, bool on_threads) {
    const std::string& name = planned.event.name;
    if (is_denial(error) || (error == ENOSYS && ::prctl(PR_GET_SECCOMP) != 0))
        return denial(error, planned, on_threads);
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
