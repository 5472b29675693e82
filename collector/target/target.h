// Whom a collection measures.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace sepia::collector {

enum class Scope : uint8_t {
    launched,   // The child `pid`, which is held before its exec: from that exec on, with its descendants.
    processes,  // Every thread of the running `processes`, and the descendants that they get from now on.
    cgroup,     // Whatever runs in `cgroup`, even after that is removed and made again.
    system,
};

// Tasks that exist already need no records from a backend: those are made up from /proc.
struct Target {
    pid_t pid = 0;
    Scope scope = Scope::launched;
    std::vector<uint32_t> processes;
    std::string cgroup;                           // A directory of the cgroup file system.
    bool paused = false;                          // To begin with.
    std::string program;                          // What the launched child will exec.
    std::vector<std::string> search_directories;  // For the debug files of probed functions.
};

}  // namespace sepia::collector
