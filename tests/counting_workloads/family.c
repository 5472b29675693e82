// Usage: counted-family MODE [ARGUMENT]
// Calls `work` a known number of times, in threads, children and libraries. Also built as such a library.
#include <asm/prctl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS = 100000 };

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

#define DEFINE_WORK(name)                                                                     \
    KEPT void name(void) {                                                                    \
        unsigned value = 1;                                                                   \
        for (int trip = 0; trip < 100; ++trip) __asm__ volatile("imul %0, %0" : "+r"(value)); \
    }

static void repeat(void (*function)(void), long calls) {
    for (long call = 0; call < calls; ++call) function();
}

#ifdef PLUGIN

DEFINE_WORK(plugin_work)

#ifdef TAKES_GS
static char segment[1 << 20];

int run(void (*work)(void)) {
    syscall(SYS_arch_prctl, ARCH_SET_GS, segment);
    repeat(work, CALLS);
    syscall(SYS_arch_prctl, ARCH_SET_GS, NULL);
    return memcmp(segment, segment + 1, sizeof segment - 1) != 0;
}
#else
int run(void (*work)(void)) {
    (void)work;
    repeat(plugin_work, CALLS);
    return 0;
}
#endif

#else

DEFINE_WORK(work)
DEFINE_WORK(other_work)

static pthread_barrier_t all_started;

static void* in_thread(void* unused) {
    pthread_barrier_wait(&all_started);
    repeat(work, CALLS / 10);
    return unused;
}

// 20 threads at once, twice; then a fork, one that is killed, and one that runs this program.
static int in_all(const char* program) {
    pthread_t threads[20];
    pthread_barrier_init(&all_started, NULL, 20);
    for (int round = 0; round < 2; ++round) {
        for (int i = 0; i < 20; ++i) pthread_create(&threads[i], NULL, in_thread, NULL);
        for (int i = 0; i < 20; ++i) pthread_join(threads[i], NULL);
    }
    const int nothing = epoll_create1(0);
    for (int child = 0; child < 3; ++child) {
        if (fork() != 0) continue;
        repeat(work, CALLS);
        if (child == 1) raise(SIGKILL);
        if (child == 2) execl(program, program, "plain", NULL);
        _exit(0);
    }
    // Their ends send signals that it ignores, which must not end the wait.
    struct epoll_event event;
    const int waited = epoll_wait(nothing, &event, 1, 150);
    while (wait(NULL) > 0) continue;
    return waited;
}

static int in_library(const char* path) {
    void* library = dlopen(path, RTLD_NOW);
    const int status = library != NULL ? ((int (*)(void (*)(void)))dlsym(library, "run"))(work) : 9;
    return library != NULL ? status + dlclose(library) : status;
}

static int is_first_run(void) {
    return open("has-run", O_CREAT | O_EXCL | O_WRONLY, 0666) >= 0;
}

// The second time, it goes on only once its tracer has gone.
static int outlive(const char* library, int forks) {
    repeat(work, CALLS);
    if (is_first_run() || (forks && fork() != 0)) return 0;
    close(creat("is-waiting", 0666));
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    while (access("go-on", F_OK) != 0) usleep(10000);
    repeat(work, CALLS);
    return in_library(library) != 0 || creat("has-survived", 0666) < 0;
}

int main(int argc, char** argv) {
    const char* mode = argc > 1 ? argv[1] : "plain";
    if (strcmp(mode, "all") == 0) return in_all(argv[0]);
    if (strcmp(mode, "daemon") == 0 || strcmp(mode, "waits") == 0) return outlive(argv[2], mode[0] == 'd');
    if (strcmp(mode, "other-code") == 0) repeat(is_first_run() ? other_work : work, 2 * CALLS);
    if (strcmp(mode, "less-work") == 0 && is_first_run()) repeat(work, 50 * CALLS);
    if (strcmp(mode, "more-work") == 0 && !is_first_run()) repeat(work, 50 * CALLS);
    if (strcmp(mode, "input") == 0) printf("%d\n", getchar());
    repeat(work, CALLS);
    if (strcmp(mode, "library") == 0) return in_library(argv[2]) + in_library(argv[2]);
    return strcmp(mode, "other-status") == 0 && !is_first_run();
}

#endif
