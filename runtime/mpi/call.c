// Decides whether a call is the program's own, and hands it to the code for its shape.
#include "runtime/mpi/call.h"

#include <string.h>
#include <unwind.h>

#include "runtime/mpi/hidden.h"
#include "runtime/transport/system.h"

const struct SepiaShimNames sepia_shim_names = {"SEPIA_MPI", "libsepia-mpi.so"};

enum { EXIT_LIKE_THE_LOADER = 127 };

// A call is inside another if it is deeper on the stack. Unlike a flag, that recovers from an error handler
// that leaves by longjmp.
static __thread uintptr_t outer_frame;

// Fortran's bindings convert their arguments, and then call C's function, and others on the way.
static __thread struct FortranCall {
    uintptr_t frame;
    const void* caller;
    uint16_t function;
    bool has_reached_c;
} fortran;

// The personality of sepia_mpi_call, for an error handler that throws. A cleanup in C would need libgcc_s.
__attribute__((used)) static _Unwind_Reason_Code see_exception(int version, _Unwind_Action phase) {
    (void)version;
    if ((phase & _UA_CLEANUP_PHASE) != 0) outer_frame = fortran.frame = 0;
    return _URC_CONTINUE_UNWIND;
}

static uint64_t site_of(const struct Entry* entry, const void* caller) {
    return (uint64_t)caller << SEPIA_MPI_FUNCTION_BITS | entry->function;
}

__attribute__((cold, noinline)) static void find_next(struct Entry* entry, const void* caller) {
    void* next = find_hidden(entry->name, caller);
    if (next == NULL) {
        static const char kWords[] = ": no library of this program defines it\n";
        SYSTEM(write, 2, "sepia: ", 7);
        SYSTEM(write, 2, entry->name, strlen(entry->name));
        SYSTEM(write, 2, kWords, sizeof kWords - 1);
        SYSTEM(exit_group, EXIT_LIKE_THE_LOADER);
    }
    __atomic_store_n(&entry->next, next, __ATOMIC_RELAXED);
}

// Fortran's functions come here too, and return nothing.
static int trace_plain(const struct Call* call) {
    enter(call);
    const int error = run(call);
    leave(call, 0);
    return error;
}

static int trace_items(const struct Call* call) {
    const unsigned at = call->entry->at;
    enter(call);
    PUT(SEPIA_MPI_BYTES,
        call->entry->shape == SEPIA_MPI_ITEM ? bytes_of(1, call->arguments[at]) : bytes_at(call, at));
    return leave(call, run(call));
}

static int trace_flag(const struct Call* call) {
    const uint64_t tick = ticks();
    const int error = forward(call);
    if (error == 0 && *(const int*)call->arguments[call->entry->at] == 0) {
        count_idle_poll(call->site, tick);
        return 0;
    }
    enter_at(call, tick);
    return leave(call, error);
}

static inline int trace(const struct Call* call) {
    switch (call->entry->shape) {
        case SEPIA_MPI_PLAIN:
        case SEPIA_MPI_INIT:
            return trace_plain(call);
        case SEPIA_MPI_FINALIZE:
            return trace_finalize(call);
        case SEPIA_MPI_ITEMS ... SEPIA_MPI_ITEM:
            return trace_items(call);
        case SEPIA_MPI_FLAG:
            return trace_flag(call);
        case SEPIA_MPI_SEND ... SEPIA_MPI_REPLACE:
            return trace_transfer(call);
        case SEPIA_MPI_PROBE ... SEPIA_MPI_MATCHED_PROBE:
            return trace_probe(call);
        case SEPIA_MPI_MATCHED_RECEIVE:
            return trace_matched_receive(call);
        case SEPIA_MPI_START ... SEPIA_MPI_FREE_REQUEST:
            return trace_request_change(call);
        case SEPIA_MPI_ONE ... SEPIA_MPI_SOME:
            return trace_completion(call);
        case SEPIA_MPI_DUPLICATE ... SEPIA_MPI_GATHER_GROUP:
            return trace_new_communicator(call);
        default:
            return trace_collective(call);
    }
}

// The library's own, another tool's, or a callback's.
static int forward_inner(const struct Call* call) {
    const int error = forward(call);
    const unsigned shape = call->entry->shape;
    if (error == 0 && shape >= SEPIA_MPI_DUPLICATE && shape <= SEPIA_MPI_GATHER_GROUP && is_tracing())
        describe_new_communicator(call);
    return error;
}

int sepia_mpi_call(struct Entry* entry, Word* arguments, const void* caller) {
    __asm__(".cfi_personality 0x1b, see_exception");  // As a relative address of four bytes.
    if (__builtin_expect(__atomic_load_n(&entry->next, __ATOMIC_RELAXED) == NULL, 0))
        find_next(entry, caller);
    struct Call call = {entry, arguments, site_of(entry, caller)};
    const uintptr_t frame = (uintptr_t)&call;
    if (frame < outer_frame) return forward_inner(&call);
    if (frame < fortran.frame) {
        if (entry->function != fortran.function) return forward_inner(&call);
        call.site = site_of(entry, fortran.caller);
        fortran.has_reached_c = true;
    }
    outer_frame = frame;
    const int error = is_tracing()                     ? trace(&call)
                      : entry->shape == SEPIA_MPI_INIT ? trace_init(&call, caller)
                                                       : forward(&call);
    outer_frame = 0;
    return error;
}

int sepia_mpi_fortran_call(struct Entry* entry, Word* arguments, const void* caller) {
    if (__builtin_expect(__atomic_load_n(&entry->next, __ATOMIC_RELAXED) == NULL, 0))
        find_next(entry, caller);
    const struct Call call = {entry, arguments, site_of(entry, caller)};
    const uintptr_t frame = (uintptr_t)&call;
    if (frame < outer_frame || frame < fortran.frame) return forward(&call);
    fortran = (struct FortranCall){.frame = frame, .caller = caller, .function = entry->function};
    const int unused = forward(&call);
    fortran.frame = 0;
    // A binding answers some calls itself, such as a wait for no requests.
    if (!fortran.has_reached_c && is_tracing()) {
        enter(&call);
        leave(&call, 0);
    }
    return unused;
}
