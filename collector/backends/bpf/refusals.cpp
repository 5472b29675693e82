#include "collector/backends/bpf/refusals.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/os/capabilities.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector::bpf {
namespace {

constexpr int kBpfCapability = 39;  // CAP_BPF, which headers before Linux 5.8 lack.
constexpr const char* kUsePerf = "Until then, --backend perf does the same with 64 KiB of stack.";

using KernelVersion = std::array<int, 3>;

// Debian's release is as "6.1.0-9-amd64" whatever the patch level, which only its version gives.
KernelVersion version_of(const Conditions& conditions) {
    constexpr std::string_view kDebian = " Debian ";
    const size_t debian = conditions.version.find(kDebian);
    const std::string text =
        debian == std::string::npos ? conditions.release : conditions.version.substr(debian + kDebian.size());
    KernelVersion version{};
    std::sscanf(text.c_str(), "%d.%d.%d", &version[0], &version[1], &version[2]);
    return version;
}

// Their hardened copy from user memory takes a lock that the interrupted code may hold. Linux's commit
// d319f344561d, "mm: Fix copy_from_user_nofault()", ended that.
bool may_deadlock(const KernelVersion& version) {
    return (version >= KernelVersion{5, 19, 0} && version < KernelVersion{6, 1, 36}) ||
           (version >= KernelVersion{6, 2, 0} && version < KernelVersion{6, 3, 10});
}

// systemd's SystemCallFilter ends a process for a call that it denies, so a child goes first.
bool is_killed_for_bpf() {
    if (::prctl(PR_GET_SECCOMP) <= 0) return false;
    const pid_t child = ::fork();
    if (child == 0) {
        ::prctl(PR_SET_DUMPABLE, 0);
        ::syscall(SYS_bpf, -1, nullptr, 0);
        ::_exit(0);
    }
    int status = 0;
    return child > 0 && ::waitpid(child, &status, 0) == child && WIFSIGNALED(status);
}

// The verifier ends with its reason, and then with statistics.
std::string_view reason_in(std::string_view log) {
    std::string_view reason;
    for (const std::string_view line : text::lines(log)) {
        if (!line.empty() && !line.starts_with("processed ")) reason = line;
    }
    return reason;
}

}  // namespace

Conditions conditions_here() {
    utsname system{};
    ::uname(&system);
    const bool is_admin = os::has_capability(CAP_SYS_ADMIN);
    const std::string lockdown = os::read_file("/sys/kernel/security/lockdown").value_or("");
    return {.release = system.release,
            .version = system.version,
            .has_btf = os::exists("/sys/kernel/btf/vmlinux"),
            .has_bpf_capability = is_admin || os::has_capability(kBpfCapability),
            .has_perfmon_capability = is_admin || os::has_capability(CAP_PERFMON),
            .is_locked_down = lockdown.find("[confidentiality]") != std::string::npos,
            .is_killed_for_it = is_killed_for_bpf()};
}

std::optional<Refusal> find_obstacle(const Conditions& conditions) {
    const KernelVersion version = version_of(conditions);
    const std::string linux_version = fmt::format("Linux {}.{}.{}", version[0], version[1], version[2]);
    // RHEL 9 has what is needed under this number, so from here on the verifier is asked.
    if (version < KernelVersion{5, 14, 0})
        return Refusal(linux_version + " is too old", fmt::format("It takes Linux 5.17. {}", kUsePerf));
    if (may_deadlock(version)) {
        return Refusal(linux_version + " can deadlock when BPF reads a stack",
                       fmt::format("Update the kernel: 6.1.36, 6.3.10 and 6.4 have the fix. {}", kUsePerf));
    }
    if (!conditions.has_bpf_capability || !conditions.has_perfmon_capability) {
        return Refusal(
            fmt::format("it needs {}", conditions.has_bpf_capability       ? "CAP_PERFMON"
                                       : conditions.has_perfmon_capability ? "CAP_BPF"
                                                                           : "CAP_BPF and CAP_PERFMON"),
            "Run as root, or with both capabilities; for Docker, add --cap-add BPF --cap-add PERFMON. "
            "At perf_event_paranoid=3, Debian and Ubuntu also ask for CAP_SYS_ADMIN.");
    }
    if (conditions.is_killed_for_it) return refusal_for(EPERM, "call bpf");
    if (!conditions.has_btf) {
        return Refusal("this kernel has no BTF at /sys/kernel/btf/vmlinux",
                       "Use one built with CONFIG_DEBUG_INFO_BTF; in a container, mount /sys.");
    }
    if (conditions.is_locked_down) {
        return Refusal("the kernel is locked down for confidentiality",
                       "Boot with lockdown=integrity, which lets BPF read the kernel's memory.");
    }
    return std::nullopt;
}

Refusal refusal_for(int error, std::string_view step, std::string_view log) {
    if (const std::string_view reason = reason_in(log); !reason.empty()) {
        return {
            fmt::format("the kernel's verifier refuses its programs ({})", reason),
            fmt::format("They take Linux 5.17 or later; on such a one, please report this. {}", kUsePerf)};
    }
    if ((error == EPERM || error == EACCES || error == ENOSYS) && ::prctl(PR_GET_SECCOMP) != 0) {
        return {"the bpf system call is denied by a seccomp filter",
                "Allow that call in the sandbox; for Docker, add --cap-add BPF to 'docker run'."};
    }
    if (error == ENOSYS)
        return {"this kernel has no bpf system call", "Use one built with CONFIG_BPF_SYSCALL."};
    const char* fix = error == ENOMEM   ? "Raise the cgroup's memory limit, or lower SEPIA_BPF_RING_KIB."
                      : error == EMFILE ? "Raise 'ulimit -n'."
                      : error == EPERM || error == EACCES
                          ? "Check the SELinux or AppArmor policy, and the kernel's lockdown."
                          : "With SEPIA_BPF_DEBUG=1, libbpf says more. It may be too old for this kernel.";
    return {fmt::format("it cannot {} ({})", step, errno_text(error)), fix};
}

}  // namespace sepia::collector::bpf
