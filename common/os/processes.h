// The machine's processes, as /proc shows them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/clock.h"

namespace sepia::os {

// A process's or a thread's `stat` file. It points into that text.
class StatLine {
public:
    explicit StatLine(std::string_view text);

    char state() const { return fields_.empty() ? 'X' : fields_.front().front(); }  // X where it is gone.
    // Numbered as in proc(5); 0 where it is absent.
    uint64_t number(size_t field) const;
    Nanoseconds time(size_t field) const;

private:
    std::vector<std::string_view> fields_;  // From the third on.
};

struct ProcessStatus {
    uint32_t parent = 0;
    bool has_ended = false;  // All of its threads; it waits to be reaped.
    uint64_t started = 0;    // Tells it from a later process with its id.
    // With the children that it has waited for, to the clock tick.
    Nanoseconds user_time = 0;
    Nanoseconds system_time = 0;
    std::string name;
    uint64_t image =
        0;  // Differs with each exec, where addresses are random. 0 before its first, and during one.
    bool is_kernels = false;

    // By `now`'s clock. It is rounded down to a clock tick.
    Nanoseconds start_time() const;
};

std::optional<ProcessStatus> status_of(uint32_t pid);

// Whether a signal has stopped this child, and no wait has taken that stop yet. It leaves the stop to be
// taken. `options` are further ones for waitid.
bool has_untaken_stop(uint32_t child, int options = 0);

std::vector<uint32_t> all_processes();
std::vector<uint32_t> threads_of(uint32_t pid);

// `roots` first, and each process once.
std::vector<uint32_t> with_descendants(std::vector<uint32_t> roots);

}  // namespace sepia::os
