// Whom perf events are opened on: some threads, a cgroup, or everyone.
#pragma once

#include <linux/perf_event.h>

#include "collector/backends/backend.h"
#include "common/os/descriptor.h"

namespace sepia::collector::perf {

class Subjects {
public:
    // As the target is now. Throws Refusal for a cgroup that cannot be opened.
    explicit Subjects(const Target& target);

    // What perf_event_open takes as its pid.
    const std::vector<int>& ids() const { return ids_; }

    bool are_threads() const { return scope_ == Scope::launched || scope_ == Scope::processes; }

    // A leader starts disabled, or with a launched child's exec where `starts_at_exec`. Empty, with errno
    // set, on failure.
    os::Descriptor open(perf_event_attr attributes, int id, int cpu, bool starts_at_exec,
                        int leader = -1) const;

    // Whether the target's cgroup is a new one of the same name.
    bool were_replaced(const Target& target) const;

private:
    Scope scope_;
    std::vector<int> ids_;
    os::Descriptor cgroup_;
};

}  // namespace sepia::collector::perf
