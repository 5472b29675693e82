// Stacks that are hard to unwind. Usage: stacks CASE [CPU_SECONDS]
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

static double seconds = 0.3;
static volatile sig_atomic_t handled;

KEPT static void handler(int number) {
    burn(seconds);
    handled = number;
}

KEPT static void interrupted(void) {
    while (!handled) {
    }
}

static void alarm_after(double cpu_seconds) {
    const time_t whole = (time_t)cpu_seconds;
    const struct itimerspec once = {.it_value = {whole, (long)((cpu_seconds - (double)whole) * 1e9)}};
    timer_t timer;
    timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer);
    timer_settime(timer, 0, &once, NULL);
}

static void take_signal(int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigaction(SIGALRM, &action, NULL);
    alarm_after(0.02);
}

KEPT static void in_signal(void) {
    take_signal(0);
    interrupted();
    STAY();
}

KEPT static void on_other_stack(void) {
    static char other[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, NULL);
    take_signal(SA_ONSTACK);
    interrupted();
    STAY();
}

#define FRAME(name, bytes, used)                       \
    KEPT static void name(void) {                      \
        char buffer[bytes];                            \
        memset(buffer, 1, used);                       \
        __asm__ volatile("" ::"r"(buffer) : "memory"); \
        burn(seconds);                                 \
        STAY();                                        \
    }

FRAME(large_frame, 24 << 10, 24 << 10)
FRAME(untouched_frame, 48 << 10, 16)
FRAME(huge_frame, 4 << 20, 4 << 20)

KEPT static void recurse(int depth) {
    if (depth > 1) {
        recurse(depth - 1);
    } else {
        burn(seconds);
    }
    STAY();
}

KEPT static void recursion(void) {
    recurse(1000);
    STAY();
}

// Over-aligned and of a size unknown when compiling: GCC finds this frame through an expression.
KEPT static void realign(size_t size) {
    _Alignas(256) char aligned[256];
    char* sized = alloca(size);
    __asm__ volatile("" ::"r"(aligned), "r"(sized) : "memory");
    burn(seconds);
    STAY();
}

KEPT static void realigned(void) {
    realign(100);
    STAY();
}

KEPT static void in_vdso(void) {
    struct timespec now;
    FOR_CPU_SECONDS(seconds) {
        for (int call = 0; call < 20000; ++call) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    }
}

static void succeed(int signal_number) {
    _Exit(signal_number != SIGALRM);
}

// A CPU seldom takes an interrupt on a stub's one instruction, so this stub jumps to itself until a timer
// ends it.
KEPT static void in_plt(void) {
    unsigned char* stub;
    __asm__("lea pthread_testcancel@PLT(%%rip), %0" : "=r"(stub));
    unsigned char* jump = memmem(stub, 16, "\xff\x25", 2);  // jmp *offset(%rip)
    if (jump == NULL) exit(1);
    int32_t offset;
    memcpy(&offset, jump + 2, sizeof offset);
    void** target = (void**)(jump + 6 + offset);
    if (mprotect((void*)((uintptr_t)target & -4096), 4096, PROT_READ | PROT_WRITE) != 0) exit(1);
    *target = jump;
    signal(SIGALRM, succeed);
    alarm_after(seconds);
    pthread_testcancel();
    STAY();
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } cases[] = {
        {"signal", in_signal},    {"other-stack", on_other_stack},
        {"large", large_frame},   {"untouched", untouched_frame},
        {"huge", huge_frame},     {"recursion", recursion},
        {"realigned", realigned}, {"vdso", in_vdso},
        {"plt", in_plt},
    };
    if (argc > 2) seconds = strtod(argv[2], NULL);
    for (size_t index = 0; argc > 1 && index < sizeof cases / sizeof cases[0]; ++index) {
        if (strcmp(argv[1], cases[index].name) != 0) continue;
        cases[index].run();
        return 0;
    }
    return 2;
}
