// Waits for known times, in known functions.
// Usage: waits known | pinned | deadlock | phases | short | pingpong ROUNDS
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workloads/burn.h"

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t start_line;
static int channel[2];
static sem_t ping, pong;
static long rounds;

// A wait outlasts its plan by as much as the machine is busy, so each says how long it took.
#define TIMED(call)                                               \
    do {                                                          \
        const double began = monotonic_seconds();                 \
        call;                                                     \
        printf("%s %f\n", __func__, monotonic_seconds() - began); \
    } while (0)

static pthread_t start(const char* name, void* (*work)(void*)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) != 0) exit(1);
    pthread_setname_np(thread, name);
    return thread;
}

static void stay_on_this_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) exit(1);
}

KEPT void nap_300_ms(void) {
    TIMED(usleep(300000));
}

KEPT void* want_lock(void* unused) {
    pthread_barrier_wait(&start_line);
    TIMED(pthread_mutex_lock(&ledger_lock));
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

KEPT void* read_pipe(void* unused) {
    char byte;
    pthread_barrier_wait(&start_line);
    TIMED(if (read(channel[0], &byte, 1) != 1) exit(1));
    return unused;
}

KEPT void await_child(void) {
    if (fork() == 0) _exit(usleep(200000));
    TIMED(wait(NULL));
}

// About 300 ms asleep, 600 ms for a mutex, 400 ms on a pipe and 200 ms for a child.
static void known(void) {
    if (pipe(channel) != 0) exit(1);
    pthread_barrier_init(&start_line, NULL, 3);
    pthread_mutex_lock(&ledger_lock);
    const pthread_t locker = start("locker", want_lock);
    const pthread_t reader = start("reader", read_pipe);
    pthread_barrier_wait(&start_line);
    nap_300_ms();
    usleep(100000);
    if (write(channel[1], "", 1) != 1) exit(1);
    await_child();
    pthread_mutex_unlock(&ledger_lock);
    pthread_join(locker, NULL);
    pthread_join(reader, NULL);
}

// Prints its id, and the share of its life that it ran.
KEPT void* spin(void* unused) {
    const double began = monotonic_seconds();
    burn(0.5);
    printf("%d %f\n", gettid(), thread_seconds() / (monotonic_seconds() - began));
    return unused;
}

static void two_spinners(void) {
    const pthread_t one = start("spinner", spin);
    const pthread_t other = start("spinner", spin);
    pthread_join(one, NULL);
    pthread_join(other, NULL);
}

KEPT void prepare_alone(void) {
    FOR_CPU_SECONDS(0.8) SPIN(1000000);
}

KEPT void* lock_backwards(void* unused) {
    pthread_mutex_lock(&other_lock);
    pthread_barrier_wait(&start_line);
    pthread_mutex_lock(&ledger_lock);
    return unused;
}

KEPT void lock_forwards(void) {
    alarm(30);
    pthread_barrier_init(&start_line, NULL, 2);
    pthread_mutex_lock(&ledger_lock);
    start("backwards", lock_backwards);
    pthread_barrier_wait(&start_line);
    pthread_mutex_lock(&other_lock);
    STAY();
}

#define DOZE(name, microseconds)                  \
    KEPT double name(void) {                      \
        const double start = monotonic_seconds(); \
        usleep(microseconds);                     \
        return monotonic_seconds() - start;       \
    }

DOZE(doze_briefly, 100)
DOZE(doze_longer, 600)

// Thousands of waits that are too short to be met one by one. Prints the seconds in each function.
static void short_waits(void) {
    double brief = 0;
    double longer = 0;
    while (brief + longer < 3) {
        brief += doze_briefly();
        longer += doze_longer();
    }
    printf("%f %f\n", brief, longer);
}

KEPT void* answer(void* unused) {
    for (long round = 0; round < rounds; ++round) {
        sem_wait(&ping);
        sem_post(&pong);
    }
    return unused;
}

// On one CPU, so that every round is two switches. Prints its own seconds, and the switches that it made.
KEPT void ask(void) {
    stay_on_this_cpu();
    const double began = monotonic_seconds();
    sem_init(&ping, 0, 0);
    sem_init(&pong, 0, 0);
    const pthread_t other = start("answer", answer);
    for (long round = 0; round < rounds; ++round) {
        sem_post(&ping);
        sem_wait(&pong);
    }
    pthread_join(other, NULL);
    printf("%f\n", monotonic_seconds() - began);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "%ld switches made\n", usage.ru_nvcsw + usage.ru_nivcsw);
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "";
    rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "known") == 0) {
        known();
    } else if (strcmp(mode, "pinned") == 0) {
        stay_on_this_cpu();
        two_spinners();
    } else if (strcmp(mode, "phases") == 0) {
        prepare_alone();
        two_spinners();
    } else if (strcmp(mode, "deadlock") == 0) {
        lock_forwards();
    } else if (strcmp(mode, "short") == 0) {
        short_waits();
    } else if (strcmp(mode, "pingpong") == 0) {
        ask();
    } else {
        return 2;
    }
    return 0;
}
