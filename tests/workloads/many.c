// Spends 2 ms of CPU time in each of many threads, processes or libraries, all of which exist at once.
// Usage: many threads|processes COUNT, or many modules LIBRARY...
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static const double kSeconds = 0.002;
static int gate[2];
// Hundreds of runnable threads would starve a collector, by as much as the scheduler pleases.
static sem_t turns;

static void* work_and_wait(void* unused) {
    char byte;
    FOR_CPU_SECONDS(kSeconds) SPIN(100000);
    sem_post(&turns);
    return read(gate[0], &byte, 1) == 0 ? unused : gate;
}

static int run_modules(char** paths) {
    for (; *paths != NULL; ++paths) {
        void* library = dlopen(*paths, RTLD_NOW);
        void (*work)(double) = library != NULL ? (void (*)(double))dlsym(library, "run_plugin") : NULL;
        if (work == NULL) return 1;
        work(kSeconds);
    }
    return 0;
}

int main(int argc, char** argv) {
    if (argc < 3 || pipe(gate) != 0) return 2;
    if (strcmp(argv[1], "modules") == 0) return run_modules(argv + 2);
    const int forks = strcmp(argv[1], "processes") == 0;
    sem_init(&turns, 0, 2);
    for (long left = strtol(argv[2], NULL, 10); left > 0; --left) {
        while (!forks && sem_wait(&turns) != 0) continue;
        pthread_t thread;
        const pid_t child = forks ? fork() : pthread_create(&thread, NULL, work_and_wait, NULL) == 0 ? 1 : -1;
        if (child < 0) return 1;
        if (child > 0) continue;
        close(gate[1]);
        _exit(work_and_wait(NULL) != NULL);
    }
    close(gate[1]);
    while (wait(NULL) > 0) continue;
    pthread_exit(NULL);
}
