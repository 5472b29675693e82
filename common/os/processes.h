// The machine's processes, as /proc shows them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/os/clock.h"

namespace sepia::os {

struct ProcessStatus {
    uint32_t parent = 0;
    bool has_ended = false;  // All of its threads; it waits to be reaped.
    uint64_t started = 0;    // Tells it from a later process with its id.
    // With the children that it has waited for, to the clock tick.
    Nanoseconds user_time = 0;
    Nanoseconds system_time = 0;
};

std::optional<ProcessStatus> status_of(uint32_t pid);

std::vector<uint32_t> all_processes();
std::vector<uint32_t> threads_of(uint32_t pid);

// `roots` first, and each process once.
std::vector<uint32_t> with_descendants(std::vector<uint32_t> roots);

}  // namespace sepia::os
