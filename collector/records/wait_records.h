// What a batch holds about the time that threads spend off the CPU.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "collector/unwind/user_state.h"
#include "common/os/clock.h"

namespace sepia::collector {

// What a descriptor refers to, as far as that tells what a read or a write of it waits for.
enum class FileKind : uint8_t { other, pipe_or_socket, timer, counter, stored };

// The number of a file's or a socket's name, counted from 1 through all batches' `new_targets`.
using TargetId = uint32_t;
inline constexpr TargetId kNoTarget = 0;

// What a system call's first argument points to: a futex and what follows it, or a `struct pollfd`.
using FirstWords = std::array<uint32_t, 4>;

// Where a thread blocked, from a backend that looks at the switch itself. It lives in its batch.
struct BlockedAt {
    unwind::UserState user;
    int64_t call = -1;                // The system call, or a negative number outside one.
    FileKind file = FileKind::other;  // Of the call's descriptor,
    TargetId target = kNoTarget;      // as is this.
    bool is_stopped = false;          // By a signal or a debugger.
    FirstWords words{};
    // What it waits for, which is worked out from the above. `call` then becomes as in WaitSnapshot.
    const char* kind = "";
    RuntimeAddress lock = 0;  // The futex, or 0.
    uint32_t owner = 0;       // The thread that the lock names as its holder, or 0.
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
        killed,      // What woke it last was the end of its process. Its `pid` is not known.
        turns_loop,  // It returns from a call such as epoll_wait, which need not have blocked.
    };
    // In place of a waker's id.
    static constexpr uint32_t kInterrupt = 0;
    static constexpr uint32_t kStranger = UINT32_MAX;

    Nanoseconds time = 0;
    uint32_t pid = 0;
    uint32_t tid = 0;
    Kind kind = Kind::runs;
    uint16_t cpu = 0;
    // Where switches are polled, those that it stands for. Of `runs`, the waits that surely fell within that
    // run.
    uint32_t count = 1;
    uint32_t waker_pid = 0;
    uint32_t waker_tid = 0;
    BlockedAt* place = nullptr;  // Where known: of one that blocks; of a wake-up, the waker's `user` alone.
};

// Where a blocked thread was found.
struct WaitSnapshot {
    Nanoseconds time = 0;
    Nanoseconds unwatched = 0;  // Since the thread was last looked at, or known not to need it.
    uint32_t pid = 0;
    uint32_t tid = 0;
    const char* kind = "";
    RuntimeAddress lock = 0;  // The futex, or 0.
    int64_t call = -1;        // A 64-bit system call, or negative where there is none or it is not known.
    uint32_t owner = 0;       // As in BlockedAt.
    std::string target;       // The name of the call's file or socket, or empty.
    bool is_whole = false;    // Or else the thread ran before its stack was copied, and `stack` is empty.
    unwind::UserState user;   // Without its stack's bytes and Python's frames,
    std::string stack;        // which are here.
    std::string python;
};

// One call that read, wrote, synced or connected, whether it blocked or not.
struct TransferRecord {
    Nanoseconds time = 0;  // Of its return.
    Nanoseconds length = 0;
    uint32_t tid = 0;
    TargetId target = kNoTarget;
    uint32_t bytes = 0;
    bool is_write = false;
};

struct WaitRecords {
    std::vector<SwitchRecord> switches;
    std::vector<WaitSnapshot> snapshots;  // In order of time, and perhaps beyond the batch's horizon.
    std::vector<TransferRecord> transfers;
    std::vector<std::string> new_targets;
    Nanoseconds interval = 0;  // The mean time between rounds of snapshots.
    Nanoseconds backlog =
        0;  // How long a thread waits for its snapshot, where rounds cannot keep up; else 0.
    bool names_wakers = false;
    bool is_polled = false;  // The switches are made up from the scheduler's totals.
    uint64_t lost_transfers = 0;
    uint64_t lost = 0;  // Switches and wake-ups, where the backend counts those apart.
};

}  // namespace sepia::collector
