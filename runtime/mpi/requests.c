// The calls that start, free and end requests.
#include "runtime/mpi/call.h"

// Of the requests of MPI_Waitany and MPI_Waitsome, which would else cost their number for each that ends.
enum { MOST_NAMED = 32 };

struct Requests {
    Word array;
    uint64_t count;
};

static inline struct Requests requests_of(const struct Call* call) {
    const unsigned at = call->entry->at;
    const int count = at == 0 ? 1 : (int)call->arguments[0];
    return (struct Requests){call->arguments[at],
                             call->arguments[at] != 0 && count > 0 ? (uint64_t)count : 0};
}

static inline void put_given(struct Requests requests, uint64_t most) {
    for (uint64_t index = 0; index < requests.count && most != 0; ++index) {
        const Word request = handle_at(requests.array, index);
        if (request == abi.no_request) continue;
        PUT(SEPIA_MPI_GIVEN, request);
        --most;
    }
}

int trace_request_change(const struct Call* call) {
    enter(call);
    put_given(requests_of(call), UINT64_MAX);
    return leave(call, run(call));
}

static void describe_idle(struct IdleSite* site, const Word* requests, uint64_t count) {
    for (uint64_t index = 0; index < count && site->awaited_words < MOST_IDLE_WORDS; ++index) {
        if (requests[index] != abi.no_request)
            site->awaited[site->awaited_words++] = item(SEPIA_MPI_GIVEN, requests[index]);
    }
}

// A test's answer comes just before its statuses, but MPI_Testsome has only a count.
static inline bool found_nothing(const struct Call* call) {
    const Word answer = call->entry->shape == SEPIA_MPI_SOME ? call->arguments[2] : last_argument(call)[-1];
    return *(const int*)answer == 0;
}

static inline void put_ended(const struct Call* call, struct Requests now, const Word* before, int error) {
    const Word* arguments = call->arguments;
    const Word statuses = *last_argument(call);
    const unsigned shape = call->entry->shape;
    const int* indices = shape == SEPIA_MPI_ANY    ? (const int*)arguments[2]
                         : shape == SEPIA_MPI_SOME ? (const int*)arguments[3]
                                                   : NULL;
    // With no active request, the index or the count is MPI_UNDEFINED, which is negative.
    const int64_t ended = shape == SEPIA_MPI_ANY    ? 1
                          : shape == SEPIA_MPI_SOME ? *(const int*)arguments[2]
                                                    : (int64_t)now.count;
    for (int64_t place = 0; place < ended; ++place) {
        const uint64_t index = (uint64_t)(indices != NULL ? indices[place] : place);
        if (index >= now.count || before[index] == abi.no_request) continue;
        const bool is_pending =
            error != 0 && shape == SEPIA_MPI_ALL && handle_at(now.array, index) == before[index];
        if (!is_pending) put_status(before[index], statuses + (Word)place * abi.status_bytes);
    }
}

int trace_completion(const struct Call* call) {
    const struct Requests requests = requests_of(call);
    const unsigned shape = call->entry->shape;
    // The library overwrites the requests that end.
    Word* before = scratch_of((requests.count + 1) * (sizeof(Word) + abi.status_bytes));
    if (before == NULL) return forward(call);
    for (uint64_t index = 0; index < requests.count; ++index)
        before[index] = handle_at(requests.array, index);
    if (*last_argument(call) == abi.ignored_status) *last_argument(call) = (Word)(before + requests.count);

    int error = 0;
    if (call->entry->mode == SEPIA_MPI_POLLS) {
        const uint64_t tick = ticks();
        error = forward(call);
        const bool has_none_left =
            error == 0 && shape == SEPIA_MPI_ANY && *(const int*)call->arguments[2] < 0;
        if (has_none_left || (error == 0 && found_nothing(call))) {
            struct IdleSite* first = count_idle_poll(call->site, tick);
            if (first != NULL) describe_idle(first, before, requests.count);
            return 0;
        }
        enter_at(call, tick);
    } else {
        enter(call);
        put_given(requests, shape == SEPIA_MPI_ALL ? UINT64_MAX : MOST_NAMED);
        error = run(call);
    }
    if (took_effect(error)) put_ended(call, requests, before, error);
    return leave(call, error);
}
