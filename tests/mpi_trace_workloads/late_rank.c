// late_rank: ranks in a ring that all smooth, while rank 2 also refines. So rank 2 is late, because of
// `refine`. late_rank sender: rank 0 prepares for 300 ms while rank 1 waits for it, and prints how long that
// was. late_rank deadlock: ranks 0 and 1 each wait for the other's message, and the rest for them at a
// barrier.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define WORK(name)                                                                       \
    __attribute__((noipa)) static void name(clockid_t clock, double seconds) {           \
        for (const double end = seconds_on(clock) + seconds; seconds_on(clock) < end;) { \
            for (volatile int count = 0; count < 20000; ++count) {                       \
            }                                                                            \
        }                                                                                \
    }
WORK(smooth)
WORK(refine)
WORK(prepare)

static double halo[2][512];

static void ring(int rank, int ranks) {
    for (int step = 0; step < 4; ++step) {
        if (rank == 2) refine(CLOCK_THREAD_CPUTIME_ID, 0.1);
        smooth(CLOCK_THREAD_CPUTIME_ID, 0.03);
        MPI_Sendrecv(halo[0], 512, MPI_DOUBLE, (rank + 1) % ranks, 0, halo[1], 512, MPI_DOUBLE,
                     (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, halo[0], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}

static void late_sender(int rank) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        prepare(CLOCK_MONOTONIC, 0.3);
        halo[0][0] = seconds_on(CLOCK_MONOTONIC);
        MPI_Send(halo[0], 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        const double start = seconds_on(CLOCK_MONOTONIC);
        MPI_Recv(halo[1], 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("waited %f\n", halo[1][0] - start);
    }
}

static void deadlock(int rank) {
    if (rank < 2) MPI_Recv(halo[1], 1, MPI_DOUBLE, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc == 1) {
        ring(rank, ranks);
    } else if (strcmp(argv[1], "sender") == 0) {
        late_sender(rank);
    } else {
        deadlock(rank);
    }
    return MPI_Finalize();
}
