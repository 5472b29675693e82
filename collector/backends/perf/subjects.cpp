#include "collector/backends/perf/subjects.h"

#include <sys/stat.h>

#include <cerrno>

#include "collector/backends/perf/attributes.h"
#include "common/os/files.h"
#include "common/os/processes.h"

namespace sepia::collector::perf {

Subjects::Subjects(const Target& target) : scope_(target.scope) {
    switch (scope_) {
        case Scope::launched:
            ids_ = {target.pid};
            break;
        case Scope::processes:
            for (const uint32_t pid : target.processes) {
                for (const uint32_t tid : os::threads_of(pid)) ids_.push_back(static_cast<int>(tid));
            }
            break;
        case Scope::cgroup:
            cgroup_ = os::open_for_reading(target.cgroup);
            if (!cgroup_) throw Refusal("cannot open " + target.cgroup + ": " + errno_text(errno), "");
            ids_ = {cgroup_.get()};
            break;
        case Scope::system:
            ids_ = {-1};
            break;
    }
}

os::Descriptor Subjects::open(perf_event_attr attributes, int id, int cpu, bool starts_at_exec,
                              int leader) const {
    attributes.disabled = leader < 0 ? 1 : 0;
    attributes.enable_on_exec = leader < 0 && starts_at_exec && scope_ == Scope::launched ? 1 : 0;
    attributes.inherit = are_threads() ? 1 : 0;
    // The clock would tick on an idle CPU too.
    attributes.exclude_idle = !are_threads() && attributes.type == PERF_TYPE_SOFTWARE ? 1 : 0;
    return open_event(attributes, id, cpu, leader, scope_ == Scope::cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

bool Subjects::were_replaced(const Target& target) const {
    struct stat ours {};
    struct stat current {};
    return cgroup_ && ::fstat(cgroup_.get(), &ours) == 0 && ::stat(target.cgroup.c_str(), &current) == 0 &&
           ours.st_ino != current.st_ino;
}

}  // namespace sepia::collector::perf
