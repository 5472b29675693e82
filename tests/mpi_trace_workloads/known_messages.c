// For three ranks. Each function makes a known set of calls, and checks that MPI's answers reach it
// unchanged.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PART __attribute__((noinline)) static void
#define WORLD MPI_COMM_WORLD
#define CHECK(holds) \
    if (!(holds)) exit(fprintf(stderr, "line %d: not %s\n", __LINE__, #holds) > 0)

static int rank, next, previous;
static int out[1000], in[1000];

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

// Each rank sends 10 * (rank + 1) ints, five times.
PART ring(void) {
    for (int round = 0; round < 5; ++round) {
        MPI_Request request;
        MPI_Status status;
        out[0] = rank;
        MPI_Irecv(in, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
        MPI_Send(out, 10 * (rank + 1), MPI_INT, next, round, WORLD);
        MPI_Wait(&request, round % 2 ? MPI_STATUS_IGNORE : &status);
        CHECK(in[0] == previous && (round % 2 || (status.MPI_SOURCE == previous && status.MPI_TAG == round)));
    }
}

PART late_sender(void) {
    if (rank == 2) {
        nanosleep(&(struct timespec){0, 300000000}, NULL);
        MPI_Ssend(out, 1, MPI_INT, 0, 20, WORLD);
    } else if (rank == 0) {
        const long long before = now();
        MPI_Recv(in, 1000, MPI_INT, 2, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        printf("before %lld\nafter %lld\n", before, now());
    }
}

// Small sends end at once, and then share one handle.
PART completions(void) {
    for (int how = 0; how < 6; ++how) {
        MPI_Request requests[5] = {MPI_REQUEST_NULL};
        for (int index = 0; index < 2; ++index) {
            MPI_Irecv(in + 10 * index, 10, MPI_INT, previous, 30 + index, WORLD, &requests[1 + index]);
            MPI_Isend(out, 1 + index, MPI_INT, next, 30 + index, WORLD, &requests[3 + index]);
        }
        for (int left = 4, count = 0, which[5]; left > 0; left -= count) {
            if (how == 0) MPI_Waitall(count = 5, requests, MPI_STATUSES_IGNORE);
            if (how == 1) count = 1, MPI_Waitany(5, requests, which, MPI_STATUS_IGNORE);
            if (how == 2) MPI_Waitsome(5, requests, &count, which, MPI_STATUSES_IGNORE);
            if (how == 3) MPI_Testall(5, requests, &count, MPI_STATUSES_IGNORE), count *= 4;
            if (how == 4) MPI_Testany(5, requests, which, &count, MPI_STATUS_IGNORE);
            if (how == 5) MPI_Testsome(5, requests, &count, which, MPI_STATUSES_IGNORE);
        }
    }
}

PART persistent(void) {
    MPI_Request requests[2];
    MPI_Recv_init(in, 1000, MPI_INT, previous, 40, WORLD, &requests[0]);
    MPI_Send_init(out, 25, MPI_INT, next, 40, WORLD, &requests[1]);
    for (int round = 0; round < 3; ++round) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

PART probes(void) {
    MPI_Request requests[3];
    MPI_Message message;
    for (int tag = 50; tag < 52; ++tag) MPI_Isend(out, tag, MPI_INT, next, tag, WORLD, &requests[tag - 50]);
    MPI_Mprobe(MPI_ANY_SOURCE, 50, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1000, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (int found = 0; !found;) MPI_Improbe(previous, 51, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, 1000, MPI_INT, &message, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

PART no_messages(void) {
    MPI_Request request;
    MPI_Sendrecv(out, 9, MPI_INT, MPI_PROC_NULL, 0, in, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_INT, previous, 60, WORLD, &request);
    for (int poll = 0, is_done = 0; poll < 1000; ++poll) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_INT, 99, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Bcast(out, 1, MPI_INT, 0, MPI_COMM_NULL) != MPI_SUCCESS);
}

// A copy of the world, the world in reverse, and rank 0 facing the other two.
PART communicators(void) {
    MPI_Comm copy, reversed, side, between;
    MPI_Datatype triple;
    MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &triple);
    MPI_Type_commit(&triple);
    for (int round = 0; round < 2; ++round) {
        MPI_Comm_dup(WORLD, &copy);
        MPI_Sendrecv_replace(in, 2, triple, next, 70, previous, 70, copy, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
    }
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Sendrecv(out, 3, MPI_INT, 2 - next, 71, in, 9, MPI_INT, MPI_ANY_SOURCE, 71, reversed,
                 MPI_STATUS_IGNORE);
    MPI_Comm_split(WORLD, rank > 0, rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 0, 72, &between);
    if (rank == 0) MPI_Send(out, 4, MPI_INT, 1, 73, between);
    if (rank == 2) MPI_Recv(in, 4, MPI_INT, MPI_ANY_SOURCE, 73, between, MPI_STATUS_IGNORE);
    MPI_Bcast(in, 5, MPI_INT, rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, between);
}

// What MPI does not read on a rank is given as nothing there.
PART collectives(void) {
    const int counts[] = {1, 2, 3}, places[] = {0, 16, 32}, mine[] = {rank + 1, rank + 1, rank + 1};
    const int is_root = rank == 1;
    const MPI_Datatype at_root = is_root ? MPI_INT : MPI_DATATYPE_NULL, ints[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Request request;
    MPI_Comm circle;
    MPI_Bcast(in, 7, MPI_INT, 1, WORLD);
    MPI_Reduce(out, in, 2, MPI_INT, MPI_SUM, 1, WORLD);
    MPI_Gather(is_root ? MPI_IN_PLACE : out, is_root ? 0 : 2, MPI_INT, in, 2, at_root, 1, WORLD);
    MPI_Gatherv(out, rank + 1, MPI_INT, in, is_root ? counts : NULL, places, at_root, 1, WORLD);
    MPI_Scatter(out, 4, at_root, in, 4, MPI_INT, 1, WORLD);
    MPI_Scatterv(out, is_root ? counts : NULL, places, at_root, in, rank + 1, MPI_INT, 1, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(out, 5, MPI_INT, in, 5, MPI_INT, WORLD);
    MPI_Alltoallv(out, mine, places, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoallw(out, mine, places, ints, in, counts, places, ints, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(out, in, 3, MPI_INT, MPI_SUM, WORLD);
    MPI_Iallreduce(&rank, in, 1, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(in[0] == 3);
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){1}, 0, &circle);
    MPI_Neighbor_alltoall(out, 6, MPI_INT, in, 6, MPI_INT, circle);
}

PART windows_and_files(void) {
    MPI_Win window;
    MPI_File file;
    int* memory = NULL;
    MPI_Win_allocate(400, 4, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 11, MPI_INT, next, 0, 11, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(memory[0] == previous);
    MPI_Win_free(&window);
    CHECK(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_at_all(file, 400 * rank, out, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int count, char** words) {
    MPI_Init(&count, &words);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 3;
    previous = (rank + 2) % 3;
    void (*const parts[])(void) = {ring,        late_sender,   completions, persistent,       probes,
                                   no_messages, communicators, collectives, windows_and_files};
    for (size_t part = 0; part < sizeof parts / sizeof *parts; ++part) {
        parts[part]();
        MPI_Barrier(WORLD);
    }
    return MPI_Finalize();
}
