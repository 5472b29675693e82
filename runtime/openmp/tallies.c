#include "runtime/openmp/tallies.h"

#include "runtime/guest/guest.h"
#include "runtime/transport/system.h"

enum {
    SENDING_INTERVAL = 50000000,  // No more than this of a thread's brief constructs dies with its process.
    LONG_OCCASION = 2000000,      // From this length on, each is sent alone,
    VISIBLE_OCCASION = 50000,     // and from this one,
    MOST_ALONE = 64,              // so many in an interval.
    COUNTS_BETWEEN_CLOCKS = 1024,
};

void reset_tallies(struct Tallies* tallies) {
    const struct SepiaWriter* writer = sepia_own_writer();
    if (tallies->used != 0) clear_bytes(tallies->sums, sizeof tallies->sums);
    tallies->used = tallies->sent_alone = 0;
    tallies->sent_at = sepia_now();
    tallies->tid = writer != NULL ? writer->tid : UINT32_MAX;  // 0 marks a free sum.
    tallies->forks = sepia_guest.forks;
}

static bool is_empty(const struct SepiaOpenMpTally* tally) {
    return tally->count == 0 && tally->time == 0;
}

void send_sums(struct Tallies* tallies, uint64_t now) {
    if (tallies->forks != sepia_guest.forks) return;
    for (struct Sum* sum = tallies->sums; sum < tallies->sums + SUMS; ++sum) {
        struct SepiaOpenMpTally* tally = &sum->tally;
        if (is_empty(tally)) continue;
        if (tally->end == 0) tally->start = tally->end = now;
        sepia_send(SEPIA_OPENMP_SUM, now, tally, sizeof *tally);
        *tally =
            (struct SepiaOpenMpTally){tally->site, tally->region, .tid = tally->tid, .kind = tally->kind};
    }
    tallies->sent_at = now;
    tallies->sent_alone = 0;
}

static struct Sum* sum_of(struct Tallies* tallies, uint64_t site, uint64_t region, uint16_t kind) {
    if (tallies->forks != sepia_guest.forks) reset_tallies(tallies);
    for (uint64_t index = (site + 3 * region + kind) * 0x9e3779b97f4a7c15 >> 32;; ++index) {
        struct Sum* sum = &tallies->sums[index % SUMS];
        if (sum->tally.tid == 0) {
            if (tallies->used == SUMS * 3 / 4) break;
            ++tallies->used;
            sum->tally = (struct SepiaOpenMpTally){site, region, .tid = tallies->tid, .kind = kind};
            return sum;
        }
        if (sum->tally.site == site && sum->tally.region == region && sum->tally.kind == kind) return sum;
    }
    send_sums(tallies, sepia_now());
    reset_tallies(tallies);
    return sum_of(tallies, site, region, kind);
}

void add_tally(struct Tallies* tallies, struct SepiaOpenMpTally* one, bool goes_alone) {
    struct Sum* sum = sum_of(tallies, one->site, one->region, one->kind);
    const uint64_t length = one->end - one->start;
    // The first goes alone too, so that the collector sees the address while its library is loaded.
    goes_alone |= !sum->was_brief || length >= LONG_OCCASION ||
                  (length >= VISIBLE_OCCASION && tallies->sent_alone < MOST_ALONE);
    sum->was_brief = length < LONG_OCCASION;
    if (goes_alone) {
        ++tallies->sent_alone;
        one->tid = tallies->tid;
        sepia_send(SEPIA_OPENMP_ALONE, one->end, one, sizeof *one);
    } else if (!sepia_is_paused()) {
        struct SepiaOpenMpTally* tally = &sum->tally;
        if (tally->end == 0) tally->start = one->start;
        tally->end = one->end;
        tally->count += one->count;
        tally->time += one->time;
        tally->team_time += one->team_time;
        tally->gain += one->gain;
        if (one->team > tally->team) tally->team = one->team;
    }
    if (one->end >= tallies->sent_at + SENDING_INTERVAL) send_sums(tallies, one->end);
}

void count_tally(struct Tallies* tallies, struct SepiaOpenMpTally* one) {
    struct Sum* sum = sum_of(tallies, one->site, one->region, one->kind);
    if (sum->was_brief && sum->tally.count % COUNTS_BETWEEN_CLOCKS != 0) {
        if (!sepia_is_paused()) ++sum->tally.count;
        return;
    }
    one->start = one->end = sepia_now();
    add_tally(tallies, one, false);
}

bool announce_region(struct Tallies* tallies, uint64_t site, uint64_t now) {
    if (sum_of(tallies, site, site, SEPIA_OPENMP_REGION)->was_brief) return false;
    const struct SepiaOpenMpTally begun = {site, site, now, now, .tid = tallies->tid};
    return sepia_send(SEPIA_OPENMP_BEGUN, now, &begun, sizeof begun);
}
