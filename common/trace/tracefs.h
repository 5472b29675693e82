// Reads the names, ids and formats of the kernel's tracepoints. It never writes to tracefs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/os/descriptor.h"

namespace sepia::trace {

struct Tracepoint {
    uint64_t id = 0;     // What perf_event_attr takes as its config.
    std::string format;  // The text that describes its fields.
};

class Tracefs {
public:
    // Where tracefs is not mounted, root gets a mount that is attached to no directory. No other process sees
    // that, and it ends with this object or this process.
    Tracefs();

    // Why nothing can be read, and the fix; or empty.
    const std::string& problem() const { return problem_; }

    // "sched:sched_switch" and the like, sorted.
    std::vector<std::string> names() const;
    std::optional<Tracepoint> find(const std::string& name) const;

private:
    os::Descriptor private_mount_;
    std::string root_;
    std::string problem_;
};

}  // namespace sepia::trace
