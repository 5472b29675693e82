// Turns --pid, --cgroup and --system-wide into a target, and finds what runs in it.
#pragma once

#include "collector/backends/backend.h"
#include "collector/request.h"

namespace sepia::collector {

// Throws Error for a process that is gone or someone else's, and for a cgroup that does not exist. A
// descendant that may not be profiled is left out, with a note.
Target find_target(const ScopeRequest& scope, std::vector<std::string>& notes);

std::vector<uint32_t> running_processes(const Target& target);

// As its options would be typed.
std::string describe_scope(const ScopeRequest& scope);

}  // namespace sepia::collector
