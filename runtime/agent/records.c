// Begins and ends the agent's records.
#include <stddef.h>
#include <sys/prctl.h>

#include "runtime/agent/agent.h"

struct SepiaThreadState* begin_record(struct SepiaDraft* draft, enum SepiaAgentKind kind,
                                      uint32_t most_bytes) {
    if (!sepia_reserve(&process.channel, &thread.writer, draft, kind, read_clock(CLOCK_MONOTONIC),
                       sizeof(struct SepiaThreadState) + most_bytes, SEPIA_ORDINARY)) {
        return NULL;
    }
    struct SepiaThreadState* state = (struct SepiaThreadState*)(draft->record + 1);
    state->image = process.image;
    copy_bytes(state->process_name, process.name, sizeof process.name);
    if (!process.is_beside_perf) SYSTEM(prctl, PR_GET_NAME, state->thread_name);
    return state;
}

void end_record(const struct SepiaDraft* draft, uint32_t bytes) {
    sepia_commit(&process.channel, draft, sizeof(struct SepiaThreadState) + bytes);
}

void send_word(enum SepiaAgentKind kind) {
    struct SepiaDraft draft;
    if (begin_record(&draft, kind, 0) != NULL) end_record(&draft, 0);
}
