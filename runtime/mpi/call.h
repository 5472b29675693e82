// One call on its way from a wrapper to the library. Each family of shapes has a file of its own.
#pragma once

#include "runtime/mpi/functions.h"
#include "runtime/mpi/lane.h"
#include "runtime/mpi/library.h"
#include "runtime/mpi/polls.h"

#pragma GCC visibility push(hidden)

// One for each name that the shim exports.
struct Entry {
    void* next;  // Null until the first call.
    const char* name;
    uint16_t function;
    uint8_t arguments;
    uint8_t shape;
    uint8_t at;
    uint8_t mode;
    bool is_large;
};

// A wrapper's array of arguments has one of these sizes. A function never sees those that it does not take.
enum { FEW_ARGUMENTS = 6, MORE_ARGUMENTS = 10, MOST_ARGUMENTS = 16 };

struct Call {
    const struct Entry* entry;
    Word* arguments;
    uint64_t site;  // The value of its ENTER.
};

// From the wrappers. The second is for Fortran's functions whose arguments are read once they reach C's.
int sepia_mpi_call(struct Entry* entry, Word* arguments, const void* caller);
int sepia_mpi_fortran_call(struct Entry* entry, Word* arguments, const void* caller);

int trace_init(const struct Call* call, const void* caller);
int trace_finalize(const struct Call* call);
int trace_transfer(const struct Call* call);
int trace_probe(const struct Call* call);
int trace_matched_receive(const struct Call* call);
int trace_request_change(const struct Call* call);
int trace_completion(const struct Call* call);
int trace_collective(const struct Call* call);
int trace_new_communicator(const struct Call* call);

// After a call that made one has succeeded. The program may use one that it made inside another call.
void describe_new_communicator(const struct Call* call);

static inline int forward(const struct Call* call) {
    typedef Word W;
    const W* a = call->arguments;
    void* next = call->entry->next;
    if (call->entry->arguments <= FEW_ARGUMENTS)
        return ((int (*)(W, W, W, W, W, W))next)(a[0], a[1], a[2], a[3], a[4], a[5]);
    if (call->entry->arguments <= MORE_ARGUMENTS) {
        return ((int (*)(W, W, W, W, W, W, W, W, W, W))next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7],
                                                             a[8], a[9]);
    }
    return ((int (*)(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W))next)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
}

static inline int64_t count_at(const struct Call* call, unsigned place) {
    return call->entry->is_large ? (int64_t)call->arguments[place] : (int)call->arguments[place];
}

// Of a count, and the datatype that follows it.
static inline uint64_t bytes_at(const struct Call* call, unsigned place) {
    return bytes_of(count_at(call, place), call->arguments[place + 1]);
}

static inline Word* last_argument(const struct Call* call) {
    return &call->arguments[call->entry->arguments - 1];
}

static inline void enter_at(const struct Call* call, uint64_t tick) {
    fetch_room_ahead();
    end_idle_run();
    PUT(SEPIA_MPI_ENTER, call->site, tick);
}

// A wait for room is kept out of the call's time.
static inline void enter(const struct Call* call) {
    make_room(16);
    enter_at(call, ticks());
}

// What was written so far is seen even if it never returns.
static inline int run(const struct Call* call) {
    publish();
    return forward(call);
}

static inline bool took_effect(int error) {
    return error == 0 || took_effect_despite(error);
}

static inline void put_status(Word request, Word status) {
    const int* address = (const int*)status + abi.source_at;
    PUT(SEPIA_MPI_STATUS, request, address_of(address[0], address[1]), bytes_in_status((const void*)status));
}

// Returns `error`.
__attribute__((always_inline)) static inline int leave(const struct Call* call, int error) {
    if (!took_effect(error)) {
        PUT(SEPIA_MPI_FAILED, 0);
    } else if (call->entry->mode == SEPIA_MPI_STARTS || call->entry->mode == SEPIA_MPI_PREPARES) {
        PUT(SEPIA_MPI_MADE, handle_at(*last_argument(call), 0));
    }
    PUT(SEPIA_MPI_LEAVE, ticks());
    publish();
    return error;
}

#pragma GCC visibility pop
