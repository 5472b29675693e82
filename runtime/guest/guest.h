// The base of a shim that is preloaded beside a sampling backend; collector/shims/shim.h is the other end. It
// joins the collection, follows forks, keeps the shim out of programs that could not load it, and stops where
// the program sets a seccomp filter. Nothing here changes errno or allocates, and only sepia_join may wait.
#pragma once

#include <stdbool.h>

#include "runtime/guest/messages.h"
#include "runtime/transport/channel.h"

#pragma GCC visibility push(hidden)

// The shim defines this, as in {"SEPIA_OPENMP", "libsepia-openmp.so"}.
extern const struct SepiaShimNames {
    const char* variable;
    const char* library;
} sepia_shim_names;

struct SepiaGuest {
    bool is_recording;
    bool is_sandboxed;  // Any system call of ours might offend its filter.
    bool in_other_namespace;
    uint32_t pid;    // As the collector knows it.
    uint32_t forks;  // Rises in a forked child, to which the collector must be told everything anew.
    struct SepiaGuestSettings* settings;
    struct SepiaChannel channel;
};
extern struct SepiaGuest sepia_guest;

// Opens the channel at the first call, so a process that has nothing to tell costs nothing. False where
// nobody listens. All below may be called either way.
bool sepia_join(void);

static inline bool sepia_is_recording(void) {
    return __atomic_load_n(&sepia_guest.is_recording, __ATOMIC_ACQUIRE);
}

// These two only once it has joined.
static inline void* sepia_own_settings(void) {
    return sepia_guest.settings + 1;
}

static inline bool sepia_is_paused(void) {
    return __atomic_load_n(&sepia_guest.settings->is_paused, __ATOMIC_RELAXED) != 0;
}

// CLOCK_MONOTONIC, with no system call, and past any library that fakes the time.
uint64_t sepia_now(void);

// The calling thread's, for sepia_reserve. Null where nothing can be sent.
struct SepiaWriter* sepia_own_writer(void);

// Room for a payload, to be followed by sepia_commit(&sepia_guest.channel, ...). Null where it is lost.
void* sepia_begin_record(struct SepiaDraft* draft, uint32_t kind, uint64_t now, uint32_t most_bytes,
                         enum SepiaUrgency urgency);

bool sepia_send(uint32_t kind, uint64_t now, const void* payload, uint32_t bytes);

// With the thread's registers, stack and Python frames, which takes some microseconds. See
// ShimLedger::stack_of.
bool sepia_send_with_stack(uint32_t kind, uint64_t now, const void* payload, uint32_t bytes);

#pragma GCC visibility pop
