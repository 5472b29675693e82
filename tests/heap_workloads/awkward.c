// Allocates where a profiler is the most likely to hang or crash. Each function named in_* keeps 1 MiB.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define DEFINE_SITE(name)                       \
    __attribute__((noinline)) void name(void) { \
        kept = malloc(1 << 20);                 \
        __asm__ volatile("# " #name);           \
    }

static void* volatile kept;
static volatile sig_atomic_t signals;

DEFINE_SITE(in_constructor)
DEFINE_SITE(in_destructor)
DEFINE_SITE(in_handler)
DEFINE_SITE(in_handler_on_own_stack)
DEFINE_SITE(in_coroutine)
DEFINE_SITE(in_small_thread)
DEFINE_SITE(in_exiting_thread)
DEFINE_SITE(in_vfork)
DEFINE_SITE(in_raw_fork)
DEFINE_SITE(in_deep_stack)

__attribute__((constructor)) static void before_main(void) {
    in_constructor();
}
__attribute__((destructor)) static void after_main(void) {
    in_destructor();
}

static void check(int holds) {
    if (!holds) abort();
}

static void expect_success(pid_t child) {
    int status = -1;
    while (waitpid(child, &status, 0) < 0) check(errno == EINTR);
    check(status == 0);
}

static void on_signal(int number) {
    number == SIGUSR1 ? in_handler() : in_handler_on_own_stack();
}

// Unlike malloc, these are safe wherever the signal lands: also in the middle of the profiler's own record.
static void on_tick(int number) {
    (void)number;
    // NOLINTNEXTLINE(bugprone-signal-handler): POSIX does not list them, but on Linux they are system calls.
    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    ++signals;
}

// It ends at a page that cannot be read.
static stack_t guarded_stack(size_t bytes) {
    char* start = mmap(NULL, bytes + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(mprotect(start + bytes, 4096, PROT_NONE) == 0);
    return (stack_t){.ss_sp = start, .ss_size = bytes};
}

static void in_signals(void) {
    const stack_t own = guarded_stack(32 << 10);
    sigaltstack(&own, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    raise(SIGUSR2);
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (signals < 100) free(kept = malloc(100));
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static void run_coroutine(void) {
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = guarded_stack(8 << 10);
    callee.uc_link = &caller;
    makecontext(&callee, in_coroutine, 0);
    swapcontext(&caller, &callee);
}

static pthread_key_t key;

static void at_thread_exit(void* value) {
    free(value);
    in_exiting_thread();
}

static void* run_small_thread(void* unused) {
    volatile char most_of_it[7000];
    most_of_it[0] = most_of_it[sizeof most_of_it - 1] = 1;
    pthread_setspecific(key, malloc(10));
    in_small_thread();
    return unused;
}

static void* run_busy_thread(void* unused) {
    for (int round = 0; round < 2000; ++round) free(malloc(600));
    return unused;
}

static void run_threads_and_forks(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 16 << 10);
    pthread_key_create(&key, at_thread_exit);
    pthread_t threads[41];
    for (int index = 0; index < 41; ++index)
        check(pthread_create(&threads[index], &small, index == 0 ? run_small_thread : run_busy_thread,
                             NULL) == 0);
    for (int round = 0; round < 4; ++round) {
        const pid_t child = fork();
        if (child == 0) _exit(run_busy_thread(NULL) != NULL);
        expect_success(child);
    }
    for (int index = 0; index < 41; ++index) pthread_join(threads[index], NULL);
}

static void run_vfork(void) {
    const pid_t child = vfork();
    if (child == 0) {
        in_vfork();
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    expect_success(child);
}

// It runs no handler of pthread_atfork, and frees what stays its parent's.
static void run_raw_fork(void) {
    const pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        free(kept);
        in_raw_fork();
        _exit(0);
    }
    expect_success(child);
}

__attribute__((noinline)) static void descend(int depth) {
    volatile char frame[1000];
    frame[0] = 1;
    depth == 0 ? in_deep_stack() : descend(depth - 1);
    frame[999] = frame[0];
}

enum { PIECE = 64 << 10 };
static char*
    pieces;  // A fibre's stack, another that goes away, and their thread's, with no guard between them.
static const char* way_to_unmap;

static void run_fibre(void) {
    in_coroutine();
    if (strcmp(way_to_unmap, "munmap") == 0) {
        check(munmap(pieces + PIECE, PIECE) == 0);
    } else if (strcmp(way_to_unmap, "mremap") == 0) {
        check(mremap(pieces + PIECE, PIECE, 4096, 0) != MAP_FAILED);
    } else {  // As within libc's free.
        check(syscall(SYS_munmap, pieces + PIECE, PIECE) == 0);
    }
    in_coroutine();
}

static void* run_fibres_thread(void* unused) {
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = pieces, .ss_size = PIECE};
    callee.uc_link = &caller;
    makecontext(&callee, run_fibre, 0);
    swapcontext(&caller, &callee);
    return unused;
}

static int run_below_a_hole(const char* way) {
    way_to_unmap = way;
    pieces = mmap(NULL, 3 * PIECE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t placed;
    pthread_attr_init(&placed);
    pthread_attr_setstack(&placed, pieces + 2 * PIECE, PIECE);
    pthread_t thread;
    return pthread_create(&thread, &placed, run_fibres_thread, NULL) || pthread_join(thread, NULL);
}

// Any call but these two ends the process.
static int run_in_sandbox(void) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    in_handler();
    return 0;
}

int main(int count, char** arguments) {
    if (count > 1 && strcmp(arguments[1], "sandbox") == 0) return run_in_sandbox();
    if (count > 2 && strcmp(arguments[1], "hole") == 0) return run_below_a_hole(arguments[2]);
    errno = EDOM;
    descend(150);
    check(errno == EDOM);
    run_vfork();
    run_raw_fork();
    run_coroutine();
    in_signals();
    run_threads_and_forks();
    return 0;
}
