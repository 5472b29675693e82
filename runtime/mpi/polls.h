// Merges polls that find nothing, of which a program may make millions a second.
#pragma once

#include "runtime/mpi/lane.h"

#pragma GCC visibility push(hidden)

enum {
    MOST_IDLE_SITES = 8,
    MOST_IDLE_WORDS = 4,
    LONGEST_IDLE_RUN = 1 << 25,  // In ticks: about 10 ms.
    TIGHT_LOOP = 1 << 12,        // Polls that follow each other within so many ticks
    TIMED_ONE_IN = 13,           // are not all timed. A prime, since libraries do more on every eighth.
};

struct IdleSite {
    uint64_t site;
    uint64_t count;
    uint64_t inside;
    unsigned untimed;
    unsigned awaited_words;
    uint64_t awaited[MOST_IDLE_WORDS];  // Items that say what the first of them was looking for.
};

struct IdleRun {
    unsigned site_count;
    uint64_t first_enter;
    uint64_t last_seen;
    struct IdleSite sites[MOST_IDLE_SITES];
};
extern __thread struct IdleRun idle_run;

void write_idle_run(void);

static inline void end_idle_run(void) {
    if (idle_run.site_count != 0) write_idle_run();
}

// The first of its site in this run.
struct IdleSite* begin_idle_site(uint64_t site, uint64_t enter);

// For a poll that has just returned. Null unless it is the first of its site, for the caller to describe.
static inline struct IdleSite* count_idle_poll(uint64_t site, uint64_t enter) {
    struct IdleSite* known = idle_run.sites;
    const struct IdleSite* const end = known + idle_run.site_count;
    while (known != end && known->site != site) ++known;
    if (known == end || enter - idle_run.first_enter > LONGEST_IDLE_RUN) return begin_idle_site(site, enter);
    const bool is_tight = ++known->count > TIMED_ONE_IN && enter - idle_run.last_seen < TIGHT_LOOP;
    if (is_tight && ++known->untimed < TIMED_ONE_IN) {
        idle_run.last_seen = enter;
        return NULL;
    }
    idle_run.last_seen = ticks();
    known->inside += (idle_run.last_seen - enter) * (is_tight ? TIMED_ONE_IN : 1);
    if (is_tight) known->untimed = 0;
    return NULL;
}

#pragma GCC visibility pop
