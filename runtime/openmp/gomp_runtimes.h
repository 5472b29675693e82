// Finds the libgomp to which the loader would have bound a caller. Python's wheels bring one each, under
// names of their own and out of RTLD_NEXT's sight. With another's, a region's threads would all take
// themselves for the first.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/openmp/gomp_calls.h"

#pragma GCC visibility push(hidden)

struct Runtime {
    void* calls[CALLS];
    bool has_ompt;  // It is LLVM's, which has these functions too, and tells of them itself.
    uint64_t start;
    const struct Runtime* next;
};

// The one that the program started with, which serves all callers; or null.
extern const struct Runtime* first_runtime;
// The one whose region the thread is in, or that it called last. It serves a caller that left no trace.
extern __thread const struct Runtime* latest_runtime;

const struct Runtime* find_runtime(const void* caller);

static inline const struct Runtime* runtime_of(const void* caller) {
    const struct Runtime* first = __atomic_load_n(&first_runtime, __ATOMIC_ACQUIRE);
    return first != 0 ? first : find_runtime(caller);
}

#pragma GCC visibility pop
