// The words in which a result of `collect threading` describes waits. docs/threading.md explains them.
#pragma once

namespace sepia::result::waits {

// Keys of a sample's labels.
inline constexpr const char* kKindKey = "wait";
inline constexpr const char* kLockKey = "lock";
inline constexpr const char* kWakerKey = "waker";
inline constexpr const char* kCallKey = "syscall";
inline constexpr const char* kTargetKey = "target";  // The file or socket.
inline constexpr const char* kBasisKey = "basis";
// Worked out on reading, and never stored: "yes" or "no".
inline constexpr const char* kIdleKey = "idle";

// Kinds.
inline constexpr const char* kLock = "lock or condition";
inline constexpr const char* kGil = "GIL";  // Python's. It is also the name of that lock.
inline constexpr const char* kSleep = "sleep";
inline constexpr const char* kFile = "file I/O";
inline constexpr const char* kPipe = "network or pipe";
inline constexpr const char* kChild = "waiting for a child";
inline constexpr const char* kJoin = "joining a thread";
inline constexpr const char* kPageFault = "page fault";
inline constexpr const char* kOther = "other";
inline constexpr const char* kUnknown = "unknown";

// Bases. Time without one is of a wait whose own stack was seen.
inline constexpr const char* kEstimated = "estimated";  // Short waits, shared out among those that were seen.
inline constexpr const char* kUnseen = "unseen";

// Wakers that are no thread.
inline constexpr const char* kInterrupt = "[timer or interrupt]";
inline constexpr const char* kStranger = "[another process]";
inline constexpr const char* kNotWoken = "[not woken]";

// Functions that stand in for a stack.
inline constexpr const char* kShortWaits = "[short waits]";
inline constexpr const char* kUnseenWaits = "[unseen waits]";
inline constexpr const char* kInLine = "[waiting for a CPU]";

// A span of a thread's state with this key is the sum of that state within a window, whose length in
// microseconds is the label's value.
inline constexpr const char* kWindowKey = "summed-over";

}  // namespace sepia::result::waits
