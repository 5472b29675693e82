// What a batch holds about the time that threads spend off the CPU.
#pragma once

#include <string>
#include <vector>

#include "collector/unwind/user_state.h"
#include "common/os/clock.h"

namespace sepia::collector {

// What a descriptor refers to, as far as that tells what a read or a write of it waits for.
enum class FileKind : uint8_t { other, pipe_or_socket, timer, counter, stored };

// Where a thread blocked, from a backend that looks at the switch itself. It lives in its batch.
struct BlockedAt {
    unwind::UserState user;
    int64_t call = -1;                // The system call, or a negative number outside one.
    FileKind file = FileKind::other;  // Of the call's first argument, if that is a descriptor.
    bool is_stopped = false;          // By a signal or a debugger.
    // What it waits for, which is worked out from the above:
    const char* kind = "";
    RuntimeAddress lock = 0;  // The futex, or 0.
};

struct SwitchRecord {
    enum class Kind : uint8_t {
        // These three begin a thread's account, or take it up again after a pause.
        born,
        found_running,  // Or in line for a CPU.
        found_blocked,
        runs,
        preempted,
        blocks,
        woken,  // Its `pid` is not known.
        gone,
    };
    // In place of a waker's id.
    static constexpr uint32_t kInterrupt = 0;
    static constexpr uint32_t kStranger = UINT32_MAX;

    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    Kind kind = Kind::runs;
    uint16_t cpu = 0;
    uint32_t count = 1;  // The switches that it stands for, where they are polled.
    uint32_t waker_pid = 0;
    uint32_t waker_tid = 0;
    BlockedAt* place = nullptr;  // Of one that blocks, where that is known.
};

// Where a blocked thread was found.
struct WaitSnapshot {
    Nanoseconds time = 0;
    Nanoseconds unwatched = 0;  // Since the thread was last looked at, or known not to need it.
    uint32_t pid = 0;
    uint32_t tid = 0;
    const char* kind = "";
    RuntimeAddress lock = 0;  // The futex, or 0.
    bool is_whole = false;    // Or else the thread ran before its stack was copied, and `stack` is empty.
    unwind::UserState user;   // Without its stack's bytes and Python's frames,
    std::string stack;        // which are here.
    std::string python;
};

struct WaitRecords {
    std::vector<SwitchRecord> switches;
    std::vector<WaitSnapshot> snapshots;  // In order of time, and perhaps beyond the batch's horizon.
    Nanoseconds interval = 0;             // The mean time between rounds of snapshots.
    Nanoseconds backlog =
        0;  // How long a thread waits for its snapshot, where rounds cannot keep up; else 0.
    bool names_wakers = false;
    uint64_t lost = 0;  // Switches and wake-ups, where the backend counts those apart.
};

}  // namespace sepia::collector
