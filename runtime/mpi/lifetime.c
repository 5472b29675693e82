// Tracing begins when MPI_Init returns, and ends with MPI_Finalize.
#include <string.h>

#include "runtime/mpi/call.h"
#include "runtime/mpi/hidden.h"
#include "runtime/transport/system.h"

enum { LONGEST_VERSION = 8192 };  // MPI_MAX_LIBRARY_VERSION_STRING, in the ABIs that allow the most.

static void announce_rank(void) {
    int rank = 0;
    int size = 0;
    int length = 0;
    static char version[LONGEST_VERSION];
    mpi.Comm_rank(abi.world, &rank);
    mpi.Comm_size(abi.world, &size);
    mpi.Get_library_version(version, &length);
    struct SepiaMpiRank started = {(uint32_t)rank, (uint32_t)size, abi.world, abi.self};
    copy_bytes(started.library, version, sizeof started.library);
    sepia_send(SEPIA_MPI_STARTED, sepia_now(), &started, sizeof started);
}

int trace_init(const struct Call* call, const void* caller) {
    static bool was_called;
    if (__atomic_exchange_n(&was_called, true, __ATOMIC_ACQ_REL)) return forward(call);
    hide_what_the_library_lacks();
    if (!sepia_join()) return forward(call);
    const char* path = NULL;
    if (!identify_library(caller, &path)) {
        sepia_send(SEPIA_MPI_UNKNOWN_LIBRARY, sepia_now(), path, strnlen(path, SEPIA_MPI_NAME_BYTES));
        return forward(call);
    }
    prepare_lanes();
    sepia_send(SEPIA_MPI_STARTING, sepia_now(), NULL, 0);
    const uint64_t tick = ticks();
    const int error = forward(call);
    if (error != 0) return error;
    announce_rank();
    __atomic_store_n(&tracing.is_on, true, __ATOMIC_RELEASE);
    enter_at(call, tick);
    return leave(call, 0);
}

int trace_finalize(const struct Call* call) {
    enter(call);
    const int error = run(call);
    leave(call, 0);
    if (error == 0) __atomic_store_n(&tracing.is_on, false, __ATOMIC_RELAXED);
    return error;
}
