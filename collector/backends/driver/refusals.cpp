#include "collector/backends/driver/refusals.h"

#include <fmt/format.h>
#include <pwd.h>

#include <cstring>

#include "collector/backends/driver/watchdog_pause.h"
#include "collector/plan/branch_records.h"

namespace sepia::collector::driver {
namespace {

std::string holder_of(const sepia_refusal& refusal) {
    const passwd* user = ::getpwuid(refusal.holder_uid);
    return fmt::format(
        "{} ({}, user {})",
        std::string(refusal.holder_name, ::strnlen(refusal.holder_name, sizeof refusal.holder_name)),
        refusal.holder_pid != 0 ? fmt::format("pid {}", refusal.holder_pid) : "in another container",
        user != nullptr ? user->pw_name : std::to_string(refusal.holder_uid));
}

}  // namespace

Refusal explain(const sepia_refusal& refusal, int error, const std::string& event) {
    switch (refusal.reason) {
        case SEPIA_REFUSED_EVENT:
        case SEPIA_REFUSED_UNSUPPORTED:
        case SEPIA_REFUSED_EXTRA:
            return {fmt::format("it cannot count or sample {} on this CPU", event), "Try --backend perf."};
        case SEPIA_REFUSED_GROUP:
            return {fmt::format("the group of {} does not fit on this CPU's counters", event),
                    "Split the group. A top-down metric needs an unsampled 'slots' in its group."};
        case SEPIA_REFUSED_RIGHTS:
            return {"this user may sample only processes that they could ptrace, and no whole CPU or core",
                    "Run as root, or give the program CAP_PERFMON."};
        case SEPIA_REFUSED_MEMORY:
            return {"there is no memory left for this user's rings",
                    "Wait for another collection to end, or raise /sys/module/sepia/parameters/user_mib."};
        case SEPIA_REFUSED_HOOKS:
            return {"the kernel refused its tracepoints or its kprobe",
                    "Check: sysctl kernel.ftrace_enabled"};
        case SEPIA_REFUSED_PERF:
            if (watchdog_is_on()) {
                return {"the PMU is busy: the NMI watchdog holds it",
                        "insmod-sep pauses it; or run: sudo sysctl kernel.nmi_watchdog=0"};
            }
            return {"the PMU is busy: a program that uses perf_event_open holds it",
                    "To find it, run: sudo find /proc/*/fd -lname '*perf_event*'"};
        case SEPIA_REFUSED_ENABLED:
            return {fmt::format("the PMU is busy: firmware or another driver has a counter of CPU {} running",
                                refusal.index),
                    "Unload that driver, or turn off the firmware's use of the counters."};
        case SEPIA_REFUSED_DEAD_COUNTERS:
            return {fmt::format(
                        "the hypervisor advertises counters that do not work: those of CPU {} ignore writes",
                        refusal.index),
                    "Turn on the virtual PMU in the hypervisor's settings."};
        case SEPIA_REFUSED_SIBLING_ERRATUM:
            return {
                fmt::format("on this CPU {} corrupts the counts of the core's other thread (erratum HSD29)",
                            event),
                "Use --backend perf, which takes turns with that thread, or turn SMT off."};
        case SEPIA_REFUSED_BRANCHES:
            return {"this CPU has no branch records that it knows, or a hypervisor hides them",
                    kWithoutBranchRecords};
        case SEPIA_REFUSED_SYSTEM_WIDE:
            return {fmt::format("the PMU is busy: {} is collecting system-wide", holder_of(refusal)),
                    "Wait for it to finish."};
        case SEPIA_REFUSED_COLLECTION:
            return {
                fmt::format("the PMU is busy: {} is already sampling these processes", holder_of(refusal)),
                "Wait for it to finish."};
        default:
            return {fmt::format("it refused the collection ({})", errno_text(error)), "Try --backend perf."};
    }
}

}  // namespace sepia::collector::driver
