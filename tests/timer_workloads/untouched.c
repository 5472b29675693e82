// Works for 0.2 s, and fails if a profiler wrote to its stacks or showed it a signal. Usage: untouched CASE
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "arch/without_libc.h"
#include "tests/timer_workloads/expect.h"
#include "tests/workloads/burn.h"

enum { PAINT = 0x5a, OWN_BYTES = 512 };

static _Alignas(4096) char stack[64 << 10];

KEPT static void work(void) {
    burn(0.2);
    STAY();
}

static int is_painted(const char* from, const char* to) {
    while (from < to && *(const volatile char*)from == PAINT) ++from;
    return from == to;
}

static void work_on_painted_stack(void) {
    char* in_use = (char*)__builtin_frame_address(0) - OWN_BYTES;
    for (volatile char* byte = stack; byte < in_use; ++byte) *byte = PAINT;
    work();
    EXPECT(is_painted(stack, in_use));
}

static void* run_thread(void* unused) {
    work_on_painted_stack();
    return unused;
}

static void thread(void) {
    pthread_attr_t attributes;
    pthread_t started;
    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstack(&attributes, stack, sizeof stack) == 0);
    EXPECT(pthread_create(&started, &attributes, run_thread, NULL) == 0 && pthread_join(started, NULL) == 0);
}

static void coroutine(void) {
    ucontext_t caller;
    ucontext_t callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, work_on_painted_stack, 0);
    swapcontext(&caller, &callee);
}

static void signal_stack(void) {
    const stack_t small = {.ss_sp = stack + sizeof stack / 2, .ss_size = 2048};
    stack_t shown;
    memset(stack, PAINT, sizeof stack);
    EXPECT(sigaltstack(&small, &shown) == 0 && shown.ss_flags == SS_DISABLE);
    work();
    EXPECT(is_painted(stack, stack + sizeof stack));
    EXPECT(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &shown) == 0);
    EXPECT(shown.ss_sp == small.ss_sp && shown.ss_size == small.ss_size && shown.ss_flags == 0);
    EXPECT(sigaltstack(NULL, &shown) == 0 && shown.ss_flags == SS_DISABLE);
}

static char* volatile handlers_frame;

static void note_frame(int number) {
    (void)number;
    handlers_frame = __builtin_frame_address(0);
}

// As GNU Pth and QEMU get onto a new coroutine's stack.
static void coroutine_by_signal(void) {
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = note_frame, .sa_flags = SA_ONSTACK}, NULL);
    stack_t former;
    EXPECT(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &former) == 0);
    raise(SIGUSR2);
    EXPECT(handlers_frame > stack && handlers_frame < stack + sizeof stack);
    EXPECT(sigaltstack(&former, NULL) == 0);
    work();
}

static int has_own_instruction;

static long call(long number, long first, const void* second, const void* third, long fourth) {
    if (has_own_instruction) return system_call(number, first, (long)second, (long)third, fourth, 0, 0);
    const long result = syscall(number, first, second, third, fourth);
    return result < 0 ? -errno : result;
}

static void resets_signals(void) {
    const unsigned long default_action[4] = {0};
    for (int number = 1; number <= 64; ++number) {
        unsigned long former[4] = {0};
        call(SYS_rt_sigaction, number, default_action, former, 8);
        EXPECT(former[0] <= (unsigned long)SIG_IGN);
    }
    work();
}

static void waits_for_signals(void) {
    const unsigned long all = ~0UL;
    work();
    call(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, 8);
    burn(0.02);
    struct signalfd_siginfo info;
    const long signals = call(SYS_signalfd4, -1, &all, (void*)8, SFD_NONBLOCK);
    EXPECT(read((int)signals, &info, sizeof info) < 0 && errno == EAGAIN);
    EXPECT(call(SYS_rt_sigtimedwait, (long)&all, NULL, &(struct timespec){0, 0}, 8) == -EAGAIN);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } cases[] = {{"thread", thread},
                 {"coroutine", coroutine},
                 {"signal-stack", signal_stack},
                 {"coroutine-by-signal", coroutine_by_signal},
                 {"resets-signals", resets_signals},
                 {"waits-for-signals", waits_for_signals}};
    has_own_instruction = argc > 2 && strcmp(argv[2], "without-libc") == 0;
    for (size_t index = 0; argc > 1 && index < sizeof cases / sizeof cases[0]; ++index) {
        if (strcmp(argv[1], cases[index].name) != 0) continue;
        cases[index].run();
        return 0;
    }
    return 2;
}
