#include "runtime/mpi/polls.h"

__thread struct IdleRun idle_run;

// The sites follow each other, each with a share of the time that goes by its time inside.
void write_idle_run(void) {
    const unsigned count = idle_run.site_count;
    idle_run.site_count = 0;
    double all_inside = count;
    for (unsigned index = 0; index < count; ++index) all_inside += (double)idle_run.sites[index].inside;
    const double span = (double)(idle_run.last_seen - idle_run.first_enter);
    uint64_t enter = idle_run.first_enter;
    for (unsigned index = 0; index < count; ++index) {
        const struct IdleSite* site = &idle_run.sites[index];
        const uint64_t leave = index + 1 == count
                                   ? idle_run.last_seen
                                   : enter + (uint64_t)(span * (double)site->inside / all_inside);
        PUT(SEPIA_MPI_ENTER, site->site, enter);
        put_words(site->awaited, site->awaited_words);
        PUT(SEPIA_MPI_IDLE, site->count, site->inside);
        PUT(SEPIA_MPI_LEAVE, leave);
        enter = leave;
    }
    publish();
}

struct IdleSite* begin_idle_site(uint64_t site, uint64_t enter) {
    const uint64_t leave = ticks();
    if (idle_run.site_count == MOST_IDLE_SITES || enter - idle_run.first_enter > LONGEST_IDLE_RUN)
        end_idle_run();
    if (idle_run.site_count == 0) idle_run.first_enter = enter;
    idle_run.last_seen = leave;
    struct IdleSite* fresh = &idle_run.sites[idle_run.site_count++];
    *fresh = (struct IdleSite){.site = site, .count = 1, .inside = leave - enter};
    return fresh;
}
