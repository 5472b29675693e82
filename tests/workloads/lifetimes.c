// Threads, processes and files that come and go while being profiled. Usage: lifetimes CASE [ARGUMENT...]
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define WORK(name)                          \
    KEPT static void* name(void* seconds) { \
        burn(*(double*)seconds);            \
        STAY();                             \
        return NULL;                        \
    }

WORK(child_work)
WORK(parent_work)
WORK(thread_work)
WORK(deleted_work)

static double seconds = 0.3;

KEPT static void* use_plugin(const char* path, double time) {
    void* plugin = dlopen(path, RTLD_NOW);
    if (plugin == NULL) exit(1);
    void* entry = dlsym(plugin, "run_plugin");
    ((void (*)(double))entry)(time);
    dlclose(plugin);
    return entry;
}

// Loads its plugin only once the first thread, and /proc/PID with it, has gone.
KEPT static void* outlive(void* plugin) {
    prctl(PR_SET_NAME, "survivor");
    thread_work(&seconds);
    use_plugin(plugin, seconds);
    STAY();
    return NULL;
}

KEPT static void* exec_from_thread(void* command) {
    execv(((char**)command)[0], command);
    exit(1);
}

static void run_threads(long count) {
    pthread_t* threads = calloc(count, sizeof *threads);
    for (long index = 0; index < count; ++index) pthread_create(&threads[index], NULL, thread_work, &seconds);
    for (long index = 0; index < count; ++index) pthread_join(threads[index], NULL);
    free(threads);
}

int main(int argc, char** argv) {
    const char* name = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (strcmp(name, "outlive") == 0) {
        pthread_create(&thread, NULL, outlive, argv[2]);
        pthread_exit(NULL);
    } else if (strcmp(name, "thread-exec") == 0) {
        pthread_create(&thread, NULL, exec_from_thread, argv + 2);
        pthread_join(thread, NULL);
    } else if (strcmp(name, "fork") == 0) {
        if (fork() == 0) _exit(child_work(&seconds) != NULL);
        parent_work(&seconds);
        wait(NULL);
    } else if (strcmp(name, "plugins") == 0) {
        const void* first = use_plugin(argv[2], 2 * seconds);
        puts(use_plugin(argv[3], seconds) == first ? "same address" : "another address");
    } else if (strcmp(name, "delete") == 0) {
        unlink(argv[0]);
        deleted_work(&seconds);
    } else if (strcmp(name, "threads") == 0) {
        seconds = strtod(argv[3], NULL);
        run_threads(strtol(argv[2], NULL, 10));
    } else {
        return 2;
    }
    return 0;
}
