// What is learnt of the target's processes beside the backend's task records.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/os/clock.h"

namespace sepia::collector {

// Whose arguments a result stores.
struct ArgumentPolicy {
    bool are_stored = true;
    std::vector<uint32_t> only_of_users;  // Empty for everyone's.

    bool allows(std::optional<uint32_t> user) const {
        return are_stored &&
               (only_of_users.empty() || (user && std::ranges::count(only_of_users, *user) != 0));
    }
};

// A program's arguments, from its name on, each ended by a NUL. They are bounded: see processes/arguments.h.
// They were read between two moments, and are of whichever program had the pid then. Only the task records up
// to `until` can tell which, and that may lie beyond the batch's horizon.
struct ArgumentsRecord {
    Nanoseconds from = 0;
    Nanoseconds until = 0;
    uint32_t pid = 0;
    std::optional<uint32_t> user;
    std::string words;
};

// A change in a process's life, where no task record tells of it.
struct ProcessRecord {
    enum class Kind : uint8_t {
        launched,  // Its first exec will be of `words`.
        forked,
        ran,  // The program `name`.
        ended,
    };
    Kind kind = Kind::forked;
    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t parent = 0;
    std::string name;
    std::string words;
};

// In one part. See common/result/starvation.h.
struct StarvationRecord {
    Nanoseconds in_line = 0;
    std::optional<Nanoseconds> throttled;
};

struct ProcessRecords {
    std::vector<ProcessRecord> changes;  // In order of time.
    std::vector<ArgumentsRecord> arguments;
    std::optional<StarvationRecord> starvation;
};

// How a backend tells of forks, execs and exits.
enum class TaskNews : uint8_t {
    prompt,          // Each wakes the draining thread.
    with_arguments,  // Likewise, and it brings each program's arguments itself.
    when_drained,
    of_sampled,  // Only roughly, and of the processes that it samples.
};

// What the ledger of processes must know.
struct ProcessSettings {
    ArgumentPolicy arguments;
    bool are_polled = false;      // Their lives come as ProcessRecords, and not from task records.
    bool keeps_idle = true;       // Also those that were never sampled.
    std::vector<uint32_t> named;  // Running already, and to be listed whatever they do.
};

}  // namespace sepia::collector
