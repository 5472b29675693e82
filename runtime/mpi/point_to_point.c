// Sends, receives and probes.
#include "runtime/mpi/call.h"

// Room for the status of any ABI.
struct OwnStatus {
    uint64_t words[4];
};

// Only a status tells who sent how much, so the library gets one even where the program wants none.
static inline Word need_status(const struct Call* call, struct OwnStatus* own) {
    Word* status = last_argument(call);
    if (*status == abi.ignored_status) *status = (Word)own;
    return *status;
}

// Each number is the place of an argument. The tag follows the peer.
static inline void put_envelope(const struct Call* call, enum SepiaMpiItem kind, uint64_t bytes,
                                unsigned peer, unsigned communicator) {
    const Word* arguments = call->arguments;
    PUT(kind, handle_of(arguments[communicator]), address_of((int)arguments[peer], (int)arguments[peer + 1]),
        bytes);
}

int trace_transfer(const struct Call* call) {
    const unsigned shape = call->entry->shape;
    enter(call);
    const uint64_t bytes = bytes_at(call, 1);
    if (shape == SEPIA_MPI_SEND_RECEIVE) {
        put_envelope(call, SEPIA_MPI_TO, bytes, 3, 10);
        put_envelope(call, SEPIA_MPI_FROM, bytes_at(call, 6), 8, 10);
    } else if (shape == SEPIA_MPI_REPLACE) {
        put_envelope(call, SEPIA_MPI_TO, bytes, 3, 7);
        put_envelope(call, SEPIA_MPI_FROM, bytes, 5, 7);
    } else {
        put_envelope(call, shape == SEPIA_MPI_SEND ? SEPIA_MPI_TO : SEPIA_MPI_FROM, bytes, 3, 5);
    }
    if (shape == SEPIA_MPI_SEND || call->entry->mode != SEPIA_MPI_BLOCKS) return leave(call, run(call));
    struct OwnStatus own = {0};
    const Word status = need_status(call, &own);
    const int error = run(call);
    if (took_effect(error)) put_status(0, status);
    return leave(call, error);
}

int trace_probe(const struct Call* call) {
    const Word* arguments = call->arguments;
    const bool polls = call->entry->mode == SEPIA_MPI_POLLS;
    const uint64_t wanted[] = {item(SEPIA_MPI_FROM, handle_of(arguments[2])),
                               address_of((int)arguments[0], (int)arguments[1]), 0};
    struct OwnStatus own = {0};
    const Word status = need_status(call, &own);
    const uint64_t tick = ticks();
    int error = polls ? forward(call) : 0;
    if (polls && error == 0 && *(const int*)arguments[3] == 0) {
        struct IdleSite* first = count_idle_poll(call->site, tick);
        while (first != NULL && first->awaited_words < 3) {
            first->awaited[first->awaited_words] = wanted[first->awaited_words];
            ++first->awaited_words;
        }
        return 0;
    }
    enter_at(call, tick);
    put_words(wanted, 3);
    if (!polls) error = run(call);
    if (error == 0) put_status(0, status);
    if (error == 0 && call->entry->shape == SEPIA_MPI_MATCHED_PROBE)
        PUT(SEPIA_MPI_MADE, handle_at(arguments[polls ? 4 : 3], 0));
    return leave(call, error);
}

// The probe has told all about the message.
int trace_matched_receive(const struct Call* call) {
    enter(call);
    if (call->arguments[3] != 0) PUT(SEPIA_MPI_GIVEN, handle_at(call->arguments[3], 0));
    return leave(call, run(call));
}
