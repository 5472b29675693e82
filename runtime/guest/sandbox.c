// Stops recording where the program sets a seccomp filter, which might kill it for a call of ours.
#include <errno.h>

#include "runtime/guest/guest.h"
#include "runtime/interpose/next.h"
#include "runtime/interpose/seccomp.h"
#include "runtime/transport/system.h"

// These two are variadic. Declared so, they can end in a jump to the next library's, which may be a shim's.
EXPORTED long any_call(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
EXPORTED int process_control(int option, long a, long b, long c, long d) __asm__("prctl");

static __typeof__(any_call)* next_call;
static __typeof__(process_control)* next_control;

// They cannot be looked for on first use, as allocators call them from within dlsym.
__attribute__((constructor)) static void find_next_calls(void) {
    next_call = (__typeof__(next_call))dlsym(RTLD_NEXT, "syscall");
    next_control = (__typeof__(next_control))dlsym(RTLD_NEXT, "prctl");
}

__attribute__((noinline)) static void stop(void) {
    if (next_call == NULL) find_next_calls();
    sepia_guest.is_sandboxed = true;
    if (__atomic_exchange_n(&sepia_guest.is_recording, false, __ATOMIC_ACQ_REL))
        __atomic_add_fetch(&sepia_guest.settings->sandboxed_processes, 1, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static long early_call(long number, long a, long b, long c, long d, long e,
                                                 long f) {
    const long result = system_call(number, a, b, c, d, e, f);
    if ((unsigned long)result < (unsigned long)-4095) return result;
    errno = (int)-result;
    return -1;
}

long any_call(long number, long a, long b, long c, long d, long e, long f) {
    if (sets_filter(number, a, b, c)) stop();
    return (next_call != NULL ? next_call : early_call)(number, a, b, c, d, e, f);
}

int process_control(int option, long a, long b, long c, long d) {
    if (sets_filter(SYS_prctl, option, a, b)) stop();
    if (next_control != NULL) return next_control(option, a, b, c, d);
    return (int)early_call(SYS_prctl, option, a, b, c, d, 0);
}
