// What one thread has to tell. A program may pass a million constructs a second, so brief ones are summed.
#pragma once

#include <stdbool.h>

#include "runtime/openmp/messages.h"

#pragma GCC visibility push(hidden)

enum { SUMS = 256 };

struct Sum {
    struct SepiaOpenMpTally tally;
    bool was_brief;  // The last time.
};

struct Tallies {
    uint64_t sent_at;
    uint32_t sent_alone;  // Since then.
    uint32_t tid;
    uint32_t forks;  // After a fork, all this is the parent's.
    uint32_t used;
    struct Sum sums[SUMS];  // A hash table.
};

// For the calling thread.
void reset_tallies(struct Tallies* tallies);

// `one` has no tid yet.
void add_tally(struct Tallies* tallies, struct SepiaOpenMpTally* one, bool goes_alone);

// A lock that was free, for which no clock was read.
void count_tally(struct Tallies* tallies, struct SepiaOpenMpTally* one);

// Tells of the region's start, unless it was brief the last time. Returns whether it did.
bool announce_region(struct Tallies* tallies, uint64_t site, uint64_t now);

void send_sums(struct Tallies* tallies, uint64_t now);

#pragma GCC visibility pop
