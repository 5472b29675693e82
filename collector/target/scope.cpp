#include "collector/target/scope.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <algorithm>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

// Opening this takes the same right as profiling does.
bool may_profile(uint32_t pid) {
    return static_cast<bool>(os::open_for_reading(fmt::format("/proc/{}/maps", pid)));
}

void check_process(uint32_t pid) {
    const auto status = os::status_of(pid);
    if (!status || status->has_ended) {
        throw Error(
            fmt::format("there is no process {}: it has exited, or never ran. Find its id with pgrep.", pid));
    }
    const std::string lines = os::read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    for (const std::string_view line : text::lines(lines)) {
        if (line.starts_with("Tgid:") && text::words(line).back() != std::to_string(pid)) {
            throw Error(
                fmt::format("{0} is a thread. Name its process, and pick the thread in the reports: "
                            "--pid {1}, then --filter thread={0}",
                            pid, text::words(line).back()));
        }
    }
    if (!may_profile(pid)) {
        throw Error(
            fmt::format("no permission to profile process {}: it is another user's, or setuid, or not "
                        "dumpable. Run the collector as its owner, or with sudo.",
                        pid));
    }
}

bool is_cgroup(const std::string& path) {
    struct statfs system {};
    return os::is_directory(path) && ::statfs(path.c_str(), &system) == 0 &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

// Its directory, or its name as /proc/PID/cgroup and systemctl give it.
std::string find_cgroup(const std::string& typed) {
    if (is_cgroup(typed)) return typed;
    for (const char* mount : {"/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified", "/sys/fs/cgroup"}) {
        for (const char* slice : {"/", "/system.slice/"}) {
            if (std::string path = mount + (slice + typed); is_cgroup(path)) return path;
        }
    }
    throw Error(fmt::format(
        "there is no cgroup {}. Give its directory under /sys/fs/cgroup; for a service, start it, "
        "and see: systemctl show -p ControlGroup NAME",
        typed));
}

}  // namespace

Target find_target(const ScopeRequest& scope, Notes& notes) {
    if (scope.system_wide) return {.scope = Scope::system};
    if (!scope.cgroup.empty()) return {.scope = Scope::cgroup, .cgroup = find_cgroup(scope.cgroup)};

    for (const uint32_t pid : scope.pids) check_process(pid);
    Target target{.scope = Scope::processes};
    // The collector may itself descend from the target, as when that is the user's shell.
    const std::vector<uint32_t> ours = os::with_descendants({static_cast<uint32_t>(::getpid())});
    size_t denied = 0;
    for (const uint32_t pid : os::with_descendants(scope.pids)) {
        const auto status = os::status_of(pid);
        if (!status || status->has_ended || std::find(ours.begin(), ours.end(), pid) != ours.end()) continue;
        if (may_profile(pid)) {
            target.processes.push_back(pid);
        } else {
            ++denied;
        }
    }
    if (denied > 0) {
        notes.push_back(
            fmt::format("{} of the target's descendants were left out, as this user may not profile "
                        "them. Run the collector with sudo to include them.",
                        denied));
    }
    return target;
}

std::vector<uint32_t> running_processes(const Target& target) {
    if (target.scope == Scope::system) return os::all_processes();
    std::vector<uint32_t> pids = target.processes;
    if (target.scope != Scope::cgroup) return pids;
    for (std::vector<std::string> groups{target.cgroup}; !groups.empty();) {
        const std::string group = groups.back() + "/";
        groups.pop_back();
        const std::string members = os::read_file(group + "cgroup.procs").value_or("");
        for (const std::string_view member : text::words(members)) {
            if (const auto pid = text::parse_integer<uint32_t>(member)) pids.push_back(*pid);
        }
        for (const std::string& entry : os::list_directory(group)) {
            if (os::is_directory(group + entry)) groups.push_back(group + entry);
        }
    }
    return pids;
}

std::string describe_scope(const ScopeRequest& scope) {
    if (scope.system_wide) return "--system-wide";
    if (!scope.cgroup.empty()) return "--cgroup " + scope.cgroup;
    std::string pids;
    for (const uint32_t pid : scope.pids) pids += fmt::format("{}{}", pids.empty() ? "--pid " : ",", pid);
    return pids;
}

}  // namespace sepia::collector
