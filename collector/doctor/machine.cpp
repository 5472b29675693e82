// examine_machine
#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "arch/cpu_identity.h"
#include "collector/backends/perf/refusals.h"
#include "collector/backends/perf/ring_budget.h"
#include "collector/doctor/doctor.h"
#include "collector/energy/counters.h"
#include "common/os/capabilities.h"
#include "common/os/files.h"
#include "common/pmu/catalog.h"
#include "common/pmu/cpu.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr const char* kDevice = "/dev/sepia";
constexpr const char* kPowerPmu = "/sys/bus/event_source/devices/power";
// The UEFI specification's global variable: four bytes of attributes, and then 1 where it is on.
constexpr const char* kSecureBoot =
    "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";

bool may_monitor() {
    return os::has_capability(CAP_PERFMON) || os::has_capability(CAP_SYS_ADMIN);
}

MachineCheck check_paranoid() {
    const auto level = os::read_number("/proc/sys/kernel/perf_event_paranoid");
    if (!level)
        return {"perf_event_paranoid", "this kernel has no perf events",
                "Use one built with CONFIG_PERF_EVENTS."};
    const bool is_lifted = perf::privileges_here().lift_paranoia();
    const char* allows = is_lifted ? "no limit for this privileged user"
                         : may_monitor()
                             ? "Debian and Ubuntu deny perf_event_open at this level, even with CAP_PERFMON"
                         : *level > 2  ? "perf_event_open is denied"
                         : *level == 2 ? "perf_event_open sees no kernel code"
                         : *level == 1 ? "perf_event_open sees your own processes alone"
                                       : "perf_event_open sees everything";
    return {"perf_event_paranoid", fmt::format("{}: {}", *level, allows),
            is_lifted || *level < 2
                ? ""
                : fmt::format("sudo sysctl kernel.perf_event_paranoid={}", *level > 2 ? 2 : 1)};
}

MachineCheck check_capabilities() {
    std::vector<std::string> held;
    for (const auto& [number, name] : {std::pair{CAP_PERFMON, "CAP_PERFMON"},
                                       {CAP_SYS_ADMIN, "CAP_SYS_ADMIN"},
                                       {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"},
                                       {CAP_IPC_LOCK, "CAP_IPC_LOCK"}}) {
        if (os::has_capability(number)) held.emplace_back(name);
    }
    if (may_monitor()) return {"capabilities", text::join(held, ", ")};
    return {"capabilities", "no CAP_PERFMON, which --system-wide and --cgroup need",
            fmt::format("sudo collect ...; in Docker: docker run --cap-add {} --cap-add SYS_PTRACE ...",
                        perf::privileges_here().paranoid > 2 ? "SYS_ADMIN" : "PERFMON")};
}

MachineCheck check_seccomp() {
    if (::prctl(PR_GET_SECCOMP) == 0) return {"seccomp", "no filter"};
    return {"seccomp", "a filter is active, and may deny perf_event_open or ptrace",
            "docker run --cap-add PERFMON --cap-add SYS_PTRACE ...; for systemd: SystemCallFilter=@debug"};
}

MachineCheck check_ptrace_scope() {
    const auto scope = os::read_number("/proc/sys/kernel/yama/ptrace_scope");
    if (scope.value_or(0) == 0) return {"ptrace_scope", scope ? "0: no limit" : "no Yama, so no limit"};
    if (*scope >= 3)
        return {"ptrace_scope", "3: ptrace is off",
                "Set kernel.yama.ptrace_scope=1 in /etc/sysctl.d, and reboot."};
    if (os::has_capability(CAP_SYS_PTRACE))
        return {"ptrace_scope", fmt::format("{}: no limit for this privileged user", *scope)};
    return {"ptrace_scope",
            *scope == 1 ? "1: the timer backend cannot attach with --pid" : "2: ptrace needs CAP_SYS_PTRACE",
            "sudo sysctl kernel.yama.ptrace_scope=0"};
}

MachineCheck check_pmu() {
    if (pmu::Catalog().has_pmu()) return {"pmu", "present on " + pmu::this_cpu().name};
    if (!arch::is_virtual_machine())
        return {"pmu", "the kernel found none, so only CPU time can be sampled",
                "sudo dmesg | grep -i 'performance events'"};
    return {"pmu", "this virtual machine has none, so only CPU time can be sampled",
            "Turn on the virtual PMU (QEMU: -cpu host,pmu=on), or use a bare-metal instance."};
}

MachineCheck check_energy() {
    const std::vector<energy::Gauge> gauges = energy::open_gauges();
    if (!gauges.empty())
        return {"energy", fmt::format("read through {}", result::name_of(gauges.front().source))};
    if (arch::is_virtual_machine() && !os::exists(kPowerPmu))
        return {"energy", "this virtual machine shows no counters"};
    if (may_monitor()) return {"energy", "no counters were found", "sudo modprobe rapl"};
    return {"energy", "only those who may profile the whole machine can read it", "sudo collect ..."};
}

MachineCheck check_locked_memory() {
    const perf::RingDemand demand{1000, perf::kLargestStackCopy};
    const perf::RingSizes sizes =
        first_ring_sizes(demand, perf::locked_memory_here(pmu::online_cpus().size()));
    return {"locked_memory",
            fmt::format("enough for a {} KiB ring a CPU, and {} KiB stack copies", sizes.sample_ring / 1024,
                        (sizes.stack_copy + 512) / 1024),
            describe_shortfall(sizes, demand).empty() ? "" : "sudo sysctl kernel.perf_event_mlock_kb=8192"};
}

MachineCheck check_group() {
    struct stat device {};
    if (::stat(kDevice, &device) != 0)
        return {"group", fmt::format("there is no {}: the driver is not loaded", kDevice)};
    if (::access(kDevice, R_OK | W_OK) == 0) return {"group", fmt::format("this user may open {}", kDevice)};
    return {"group", fmt::format("this user is not in the group of {}", kDevice),
            fmt::format("sudo usermod -aG \"$(stat -c %G {})\" \"$USER\"; then log in again", kDevice)};
}

MachineCheck check_kernel_headers() {
    utsname system{};
    ::uname(&system);
    const std::string headers = fmt::format("/lib/modules/{}/build", system.release);
    if (os::exists(headers + "/Makefile")) return {"kernel_headers", "at " + headers};
    if (!os::exists("/proc/modules")) return {"kernel_headers", "of no use: this kernel loads no modules"};
    return {"kernel_headers", "missing, so the driver cannot be built",
            fmt::format("sudo apt-get install linux-headers-{0}; or: sudo dnf install kernel-devel-{0}",
                        system.release)};
}

MachineCheck check_secure_boot() {
    const std::string variable = os::read_file(kSecureBoot).value_or("");
    const bool is_on = variable.size() == 5 && variable[4] == 1;
    if (!is_on && !os::read_file("/sys/module/module/parameters/sig_enforce").value_or("").starts_with('Y')) {
        return {"secure_boot", "off: unsigned modules load"};
    }
    return {"secure_boot",
            is_on ? "on: the driver must be signed" : "off, but this kernel loads only signed modules",
            "build-driver --sign"};
}

}  // namespace

std::vector<MachineCheck> examine_machine() {
    return {check_paranoid(),    check_capabilities(),  check_seccomp(), check_ptrace_scope(),
            check_pmu(),         check_locked_memory(), check_group(),   check_kernel_headers(),
            check_secure_boot(), check_energy()};
}

}  // namespace sepia::collector
