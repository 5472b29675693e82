// Stops recording where the program sets a seccomp filter, which might kill it for a call of ours.
#include <errno.h>

#include "runtime/heap/shim.h"
#include "runtime/interpose/seccomp.h"

// These two are variadic. Declared so, they can end in a jump to libc's.
EXPORTED long any_call(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
EXPORTED int process_control(int option, long a, long b, long c, long d) __asm__("prctl");

// It cannot be looked for on first use, as allocators call it from within dlsym.
static __typeof__(any_call)* libc_call;

void find_libc_calls(void) {
    libc_call = (__typeof__(libc_call))dlsym(RTLD_NEXT, "syscall");
}

__attribute__((noinline)) long own_call(long number, long a, long b, long c, long d, long e, long f) {
    if (sets_filter(number, a, b, c)) {
        send_notice(SEPIA_HEAP_SANDBOXED, NULL);
        program.is_sandboxed = true;
        STORE(program.stage, STOPPED);
    }
    const long result = system_call(number, a, b, c, d, e, f);
    if ((unsigned long)result < (unsigned long)-4095) return result;
    errno = (int)-result;
    return -1;
}

long any_call(long number, long a, long b, long c, long d, long e, long f) {
    return (libc_call != NULL && !sets_filter(number, a, b, c) ? libc_call : own_call)(number, a, b, c, d, e,
                                                                                       f);
}

int process_control(int option, long a, long b, long c, long d) {
    return (int)own_call(SYS_prctl, option, a, b, c, d, 0);
}
