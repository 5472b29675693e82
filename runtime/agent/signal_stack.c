// Gives each thread a signal stack of the agent's, so that a sample writes to no stack of the program's. A
// thread can have only one, so where the program sets its own, a larger one of the agent's stands in for
// that.
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "arch/raw_signals.h"
#include "runtime/agent/agent.h"

enum {
    GUARD_BYTES = SEPIA_SMALLEST_PAGE,
    // The program's handlers run on it too, if they ask for SA_ONSTACK.
    LEAST_BYTES = 128 << 10,
    ROOM_FOR_A_SAMPLE = 32 << 10,
    KERNELS_LEAST_BYTES = 2048,
};

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static void unmap(const stack_t* stack) {
    if (stack->ss_sp != NULL) SYSTEM(munmap, (char*)stack->ss_sp - GUARD_BYTES, stack->ss_size + GUARD_BYTES);
}

// In place of the program's `wanted`.
static bool stand_in_for(const stack_t* wanted) {
    const bool is_wanted = wanted->ss_flags != SS_DISABLE;
    const size_t needed = is_wanted ? wanted->ss_size + ROOM_FOR_A_SAMPLE : 0;
    stack_t own = thread.signal_stack;
    if (own.ss_sp == NULL || own.ss_size < needed) {
        own.ss_size = needed > LEAST_BYTES ? needed : LEAST_BYTES;
        const long start = SYSTEM(mmap, 0, own.ss_size + GUARD_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
        if (start < 0) return false;
        SYSTEM(mprotect, start, GUARD_BYTES, PROT_NONE);
        own.ss_sp = (char*)start + GUARD_BYTES;
    }
    const bool is_set = SYSTEM(sigaltstack, &own, NULL) == 0;
    if (own.ss_sp != thread.signal_stack.ss_sp) unmap(is_set ? &thread.signal_stack : &own);
    if (!is_set) return false;
    thread.signal_stack = own;
    thread.programs_stack = is_wanted ? *wanted : no_stack;
    return true;
}

// Some coroutine libraries get onto a new stack by raising such a signal there.
static bool may_start_a_coroutine(void) {
    struct KernelAction first = {0};
    struct KernelAction second = {0};
    SYSTEM(rt_sigaction, SIGUSR1, NULL, &first, sizeof first.mask);
    SYSTEM(rt_sigaction, SIGUSR2, NULL, &second, sizeof second.mask);
    return ((first.flags | second.flags) & SA_ONSTACK) != 0;
}

static bool is_own(const stack_t* stack) {
    return stack->ss_sp != NULL && stack->ss_sp == thread.signal_stack.ss_sp;
}

bool take_signal_stack(void) {
    stack_t present = no_stack;
    SYSTEM(sigaltstack, NULL, &present);
    if (is_own(&present)) return true;
    return (present.ss_flags == SS_DISABLE || (present.ss_flags == 0 && !may_start_a_coroutine())) &&
           stand_in_for(&present);
}

void free_signal_stack(void) {
    stack_t present = no_stack;
    SYSTEM(sigaltstack, NULL, &present);
    if (is_own(&present) && SYSTEM(sigaltstack, &no_stack, NULL) != 0) return;
    unmap(&thread.signal_stack);
    thread.signal_stack = no_stack;
}

// Go sets its own by a system call, and makes it large enough for any library's handler.
bool is_fit_for_samples(const stack_t* stack) {
    return stack->ss_size >= ROOM_FOR_A_SAMPLE;
}

long change_signal_stack(const stack_t* wanted, stack_t* former) {
    stack_t present = no_stack;
    SYSTEM(sigaltstack, NULL, &present);
    const stack_t shown = thread.programs_stack;
    if (former != NULL && SYSTEM(sigaltstack, NULL, wanted == former ? &present : former) != 0)
        return -EFAULT;
    if (wanted != NULL) {
        const bool is_plain =
            wanted->ss_flags == SS_DISABLE ||
            (wanted->ss_flags == 0 && wanted->ss_size >= KERNELS_LEAST_BYTES && !may_start_a_coroutine());
        if (thread.tid == 0 || !is_plain || !stand_in_for(wanted)) {
            // The kernel has the last word. The thread is sampled again once it has no stack of its own.
            thread.awaits_signal_stack |= thread.tid != 0;
            stop_timer();
            const long error = SYSTEM(sigaltstack, wanted, NULL);
            if (thread.awaits_signal_stack && (error != 0 || wanted->ss_flags == SS_DISABLE))
                start_timer(thread.stack_top);
            if (error != 0) return error;
        }
    }
    if (former == NULL) return 0;
    *former = is_own(&present) ? shown : present;
    if (former->ss_flags != SS_DISABLE) former->ss_flags = present.ss_flags;
    return 0;
}
