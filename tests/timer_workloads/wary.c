// Does what a profiler might disturb, and fails with a message if it was. Usage: wary CASE [CPU_SECONDS]
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/timer_workloads/expect.h"
#include "tests/workloads/burn.h"

static double seconds = 0.4;
static char** arguments;

KEPT static void* work(void* unused) {
    burn(seconds);
    STAY();
    return unused;
}

// Is nearly always on its way into or out of a call that a signal or a stop would interrupt.
static void waits(void) {
    const int events = epoll_create1(0);
    const struct timespec moment = {0, 1000};
    sigset_t none;
    sigemptyset(&none);
    int sockets[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
    unsigned round = 0;
    FOR_CPU_SECONDS(seconds) {
        struct epoll_event event;
        SPIN(300000);
        EXPECT(epoll_wait(events, &event, 1, 1) == 0);
        EXPECT(nanosleep(&moment, NULL) == 0);
        EXPECT(ppoll(NULL, 0, &moment, &none) == 0);
        EXPECT(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
        if (++round % 32 == 0) EXPECT(recv(sockets[0], &event, 1, 0) < 0 && errno == EAGAIN);
    }
}

static volatile sig_atomic_t signals;

static void count_signal(int number) {
    signals += number != 0;
}

static void own_sigprof(void) {
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);
    work(NULL);
    struct itimerval timer;
    getitimer(ITIMER_PROF, &timer);
    EXPECT(timer.it_interval.tv_usec == 50000);
    // This timer is charged by whole ticks, so on a busy machine it drifts from the CPU clock.
    EXPECT(signals >= 1 && signals <= 3 * seconds / 0.05);
}

// Queued signals are never merged, so each must arrive once.
static void signal_storm(void) {
    signal(SIGRTMIN, count_signal);
    int sent = 0;
    FOR_CPU_SECONDS(seconds) {
        for (int index = 0; index < 100; ++index, ++sent) raise(SIGRTMIN);
    }
    EXPECT(signals == sent);
}

static void blocked(void) {
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    EXPECT(sigtimedwait(&all, NULL, &(struct timespec){0, 0}) < 0 && errno == EAGAIN);
}

static void blocked_by_system_call(void) {
    const unsigned long all = ~0UL;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    work(NULL);
}

static void closes(void) {
    for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
    work(NULL);
    EXPECT(open("/dev/null", O_RDONLY) == 3);
}

static void* sleep_for_ever(void* unused) {
    while (unused == NULL) pause();
    return unused;
}

static void cancels(void) {
    for (int round = 0; round < 2; ++round) {
        pthread_t thread;
        void* outcome = NULL;
        pthread_create(&thread, NULL, sleep_for_ever, NULL);
        usleep(50000);
        EXPECT(pthread_cancel(thread) == 0 && pthread_join(thread, &outcome) == 0);
        EXPECT(outcome == PTHREAD_CANCELED);
    }
    work(NULL);
}

static void on_coroutine(void) {
    work(NULL);
    STAY();
}

static void coroutine(void) {
    static char stack[32 << 10];
    ucontext_t caller;
    ucontext_t callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, on_coroutine, 0);
    swapcontext(&caller, &callee);
}

// Keeps its frame's address below the stack pointer, as OpenSSL's AVX2 SHA-256 does.
void in_red_zone(long count);
__asm__(
    ".text\n"
    ".type in_red_zone, @function\n"
    "in_red_zone: .cfi_startproc\n"
    "lea 8(%rsp), %rax\n"
    "mov %rax, -8(%rsp)\n"
    ".cfi_escape 0x0f, 3, 0x77, 0x78, 0x06\n"  // The frame's address is *(rsp - 8).
    "1: dec %rdi\n"
    "jnz 1b\n"
    "ret\n"
    ".cfi_endproc\n"
    ".size in_red_zone, . - in_red_zone\n");

static void red_zone(void) {
    FOR_CPU_SECONDS(seconds) in_red_zone(1000000);
}

// Works for a third of each 6 ms.
static void naps(void) {
    FOR_CPU_SECONDS(seconds) {
        burn(0.002);
        usleep(4000);
    }
}

static void short_children(void) {
    for (int child = 0; child < seconds / 0.02; ++child) {
        if (fork() == 0) execl("/proc/self/exe", "wary", "work", "0.02", NULL);
        int status = -1;
        EXPECT(wait(&status) > 0 && status == 0);
    }
}

// Each exec kills threads that may be in the middle of a sample.
static void execs(void) {
    if (seconds <= 0) return;
    char left[32];
    snprintf(left, sizeof left, "%f", seconds - 0.02);
    seconds = 100;
    pthread_t thread;
    for (int count = 0; count < 4; ++count) pthread_create(&thread, NULL, work, NULL);
    burn(0.008);
    execl(arguments[0], arguments[0], "execs", left, NULL);
    EXPECT(0);
}

static void only_work(void) {
    work(NULL);
    STAY();
}

// Until its input ends, in two threads. Says so when it has started, and when it has finished.
static void serves(void) {
    pthread_t thread;
    seconds = 300;
    pthread_create(&thread, NULL, work, NULL);
    EXPECT(write(STDOUT_FILENO, "ready\n", 6) == 6);
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    while (poll(&input, 1, 0) == 0) burn(0.001);
    EXPECT(write(STDOUT_FILENO, "done\n", 5) == 5);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } cases[] = {
        {"waits", waits},     {"sigprof", own_sigprof}, {"storm", signal_storm},
        {"blocked", blocked}, {"closes", closes},       {"raw-blocked", blocked_by_system_call},
        {"cancels", cancels}, {"coroutine", coroutine}, {"red-zone", red_zone},
        {"naps", naps},       {"execs", execs},         {"short-children", short_children},
        {"work", only_work},  {"serves", serves},
    };
    arguments = argv;
    if (argc > 2) seconds = strtod(argv[2], NULL);
    for (size_t index = 0; argc > 1 && index < sizeof cases / sizeof cases[0]; ++index) {
        if (strcmp(argv[1], cases[index].name) != 0) continue;
        cases[index].run();
        return 0;
    }
    return 2;
}
