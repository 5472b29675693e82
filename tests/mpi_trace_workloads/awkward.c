// MPI programs for two ranks that strain a tracer. The first argument picks one, and the second is a count.
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum { THREADS = 3 };

// As mpi4py asks whether its library has the functions of MPI 4.
extern int newer_send(void) __asm__("MPI_Send_c") __attribute__((weak));

static int rank;
static long count;

static void exchange(long rounds, int peer) {
    int numbers[16] = {0};
    for (long round = 0; round < rounds; ++round) {
        MPI_Request request;
        MPI_Irecv(numbers, 8, MPI_INT, peer, 1, WORLD, &request);
        MPI_Send(numbers + 8, 1 + round % 2, MPI_INT, peer, 1, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

struct Worker {
    int tag;
    int number;
    MPI_Request left_open;
};

static void* work(void* argument) {
    struct Worker* worker = argument;
    for (long round = 0; round < count; ++round) {
        MPI_Request requests[2];
        MPI_Irecv(&worker->number, 1, MPI_INT, MPI_ANY_SOURCE, worker->tag, WORLD, &requests[0]);
        MPI_Isend(&rank, 1, MPI_INT, rank, worker->tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Irecv(&worker->number, 1, MPI_INT, 1 - rank, 100 + worker->tag, WORLD, &worker->left_open);
    return NULL;
}

// The main thread ends a request of each.
static void threads(void) {
    struct Worker workers[THREADS];
    pthread_t ids[THREADS];
    for (int index = 0; index < THREADS; ++index) {
        workers[index].tag = index;
        pthread_create(&ids[index], NULL, work, &workers[index]);
    }
    for (int index = 0; index < THREADS; ++index) {
        pthread_join(ids[index], NULL);
        MPI_Send(&rank, 1, MPI_INT, 1 - rank, 100 + index, WORLD);
        MPI_Wait(&workers[index].left_open, MPI_STATUS_IGNORE);
    }
}

static void* call_once(void* unused) {
    int size = 0;
    MPI_Comm_size(WORLD, &size);
    return unused;
}

static void short_threads(void) {
    for (long index = 0; index < count; ++index) {
        pthread_t id;
        pthread_create(&id, NULL, call_once, NULL);
        pthread_join(id, NULL);
    }
    if (fork() == 0) _exit(call_once(NULL) != NULL);
    wait(NULL);
}

// Rank 0 waits for tag 5. Rank 1 polls for tag 6, or dies.
static void deadlock(int dies) {
    MPI_Request request;
    int number = 0;
    exchange(count, 1 - rank);
    if (rank == 0) MPI_Recv(&number, 1, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
    if (dies) raise(SIGKILL);
    MPI_Irecv(&number, 1, MPI_INT, 0, 6, WORLD, &request);
    for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

static double own_cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Prints the nanoseconds of a call, by the wall clock and on the CPU. Nobody is waited for, so the library's
// own share is small and steady.
static void timed(int polls) {
    const double start = MPI_Wtime();
    const double cpu_start = own_cpu_seconds();
    if (!polls) exchange(count, rank);
    for (long poll = 0; polls && poll < 3 * count; ++poll)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE);
    const double scale = 1e9 / (3.0 * (double)count);
    if (rank == 0)
        printf("wall %.2f\ncpu %.2f\n", (MPI_Wtime() - start) * scale,
               (own_cpu_seconds() - cpu_start) * scale);
}

int main(int words_given, char** words) {
    if (words_given != 3) return 2;
    const char* what = words[1];
    const int wanted = strstr(what, "threads") != NULL ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int level = 0;
    count = atol(words[2]);
    MPI_Init_thread(NULL, NULL, wanted, &level);
    MPI_Comm_rank(WORLD, &rank);
    if (level < wanted) return 3;
    if (strcmp(what, "threads") == 0) threads();
    if (strcmp(what, "short-threads") == 0) short_threads();
    if (strcmp(what, "deadlock") == 0 || strcmp(what, "death") == 0) deadlock(rank == 1 && what[3] == 't');
    if (strcmp(what, "calls") == 0 || strcmp(what, "polls") == 0) timed(what[0] == 'p');
    if (strcmp(what, "weak") == 0) printf("%d\n", newer_send != NULL);
    return MPI_Finalize();
}
