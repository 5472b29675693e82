// Tells from a blocked thread's system call what it waits for.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "collector/backends/waits/open_files.h"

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

// What a 64-bit system call does with its first argument, and whether an event loop turns on it.
struct CallUse {
    enum class Argument : uint8_t { other, descriptor, poll_list, futex };
    enum class Transfer : uint8_t { none, without_bytes, reads, writes };

    Argument first = Argument::other;
    Transfer transfer = Transfer::none;
    bool awaits_events = false;
};

CallUse use_of_call(int64_t number);

struct WaitKind {
    const char* name = "";  // From common/result/waits.h.
    uint64_t lock = 0;      // The address of its futex, or 0.
    uint32_t owner = 0;     // As in BlockedAt.
    int64_t call = -1;      // As in WaitSnapshot.
    bool has_file = false;  // It waits for the one descriptor that the clue `file` was asked about.
};

// What the call alone does not say. Each is asked only where it matters.
class WaitClues {
public:
    virtual FileKind file(int descriptor) = 0;
    virtual FirstWords words(uint64_t address) = 0;  // Zero where they cannot be read.
    virtual bool is_sibling(uint32_t tid) = 0;       // Another thread of the same process.
    virtual int64_t restarted_call() = 0;            // In 64 bits.
    virtual bool is_stopped() = 0;

protected:
    ~WaitClues() = default;
};

WaitKind kind_of_wait(const BlockedCall& call, bool is_32_bit, WaitClues& clues);

}  // namespace sepia::collector::waits
