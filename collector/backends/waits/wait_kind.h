// Tells from a blocked thread's system call what it waits for.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "collector/backends/waits/thread_files.h"
#include "collector/records/wait_records.h"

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

// What the call alone does not say. Each is asked only where it matters.
struct WaitClues {
    std::function<FileKind(uint64_t descriptor)> file;
    std::function<bool(uint32_t tid)> is_sibling;  // Another thread of the same process.
    std::function<int64_t()> restarted_call;       // As arch::call_that_waits_alike gives it.
    std::function<bool()> is_stopped;
};

WaitKind kind_of_wait(const BlockedCall& call, bool is_32_bit, const WaitClues& clues);

// With the clues from /proc, for a thread that is still blocked.
WaitKind kind_of_wait(ThreadId thread, const BlockedCall& call, bool is_32_bit);

}  // namespace sepia::collector::waits
