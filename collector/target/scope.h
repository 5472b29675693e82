// Turns --pid, --cgroup and --system-wide into a target, and finds what runs in it.
#pragma once

#include "collector/target/target.h"
#include "common/text/note.h"

namespace sepia::collector {

// With none of these, the command and its descendants.
struct ScopeRequest {
    std::vector<uint32_t> pids;
    std::string cgroup;
    bool system_wide = false;

    bool is_given() const { return !pids.empty() || !cgroup.empty() || system_wide; }
};

// Throws Error for a process that is gone or someone else's, and for a cgroup that does not exist. A
// descendant that may not be profiled is left out, with a note.
Target find_target(const ScopeRequest& scope, Notes& notes);

std::vector<uint32_t> running_processes(const Target& target);

// As its options would be typed.
std::string describe_scope(const ScopeRequest& scope);

}  // namespace sepia::collector
