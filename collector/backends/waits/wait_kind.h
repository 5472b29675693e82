// Tells from a blocked thread's system call what it waits for.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "collector/backends/waits/thread_files.h"

namespace sepia::collector::waits {

// A line of /proc/TID/syscall.
struct BlockedCall {
    int64_t number = -1;  // Negative outside a system call, and then there are no arguments.
    std::array<uint64_t, 6> arguments{};
    uint64_t stack_pointer = 0;
    uint64_t instruction = 0;
};

// Nothing for a thread that is running, or a line of another form.
std::optional<BlockedCall> parse_blocked_call(std::string_view line);

struct WaitKind {
    const char* name = "";  // From common/result/waits.h.
    uint64_t lock = 0;      // The address of its futex, or 0.
};

// Looks up in /proc what the call alone does not say, such as what a descriptor refers to.
WaitKind kind_of_wait(ThreadId thread, const BlockedCall& call, bool is_32_bit);

}  // namespace sepia::collector::waits
