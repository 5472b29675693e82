// Keeps the agent's signal and signal stack out of sight of a program that goes round glibc's checks by
// calling syscall(). One that has its own system call instruction is beyond the reach of this.
#include <errno.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "arch/raw_signals.h"
#include "runtime/agent/agent.h"

static long as_libc_returns(long result) {
    if ((unsigned long)result < (unsigned long)-4095) return result;
    errno = (int)-result;
    return -1;
}

EXPORTED int sigaltstack(const stack_t* wanted, stack_t* former) {
    if (process.settings == NULL) return (int)as_libc_returns(SYSTEM(sigaltstack, wanted, former));
    return (int)as_libc_returns(change_signal_stack(wanted, former));
}

static bool sets_sandbox(long number, long first) {
    return number == SYS_prctl ? (int)first == PR_SET_SECCOMP
                               : number == SYS_seccomp && (unsigned)first <= SECCOMP_SET_MODE_FILTER;
}

// Blocking a timer's signal does no harm, and the collector reports the time that it hides. A perf event's
// would pile up.
static long call_unseen(long number, long first, long second, long third, long fourth, long fifth,
                        long sixth) {
    if (number == SYS_sigaltstack) return change_signal_stack((const stack_t*)first, (stack_t*)second);
    if (number == SYS_rt_sigaction && (int)first == SEPIA_AGENT_SIGNAL && fourth == sizeof(uint64_t))
        return change_action((const void*)second, (void*)third);

    const bool takes_signals = number == SYS_signalfd4 || number == SEPIA_OLD_SIGNALFD_CALL;
    const bool sets_mask = number == SYS_rt_sigprocmask && process.is_beside_perf;
    long* set = number == SYS_rt_sigtimedwait ? &first : takes_signals || sets_mask ? &second : NULL;
    uint64_t others = 0;
    if (set != NULL && is_readable((uint64_t)*set)) {
        others = *(const uint64_t*)*set & ~AGENT_SIGNAL_BIT;
        *set = (long)&others;
    }
    const long result = system_call(number, first, second, third, fourth, fifth, sixth);
    if (number == SYS_rt_sigpending && result == 0 && second == sizeof(uint64_t))
        *(uint64_t*)first &= ~AGENT_SIGNAL_BIT;
    return result;
}

// These two are variadic. Declared so, they can end in a jump to libc's, and appear in no stack.
EXPORTED long any_call(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
EXPORTED int process_control(int option, long a, long b, long c, long d) __asm__("prctl");

// They cannot look for libc's themselves, as allocators call them from within dlsym.
static __typeof__(any_call)* libc_call;
static __typeof__(process_control)* libc_control;

void find_libc_calls(void) {
    void* found[2] = {NULL, NULL};
    libc_call = (__typeof__(libc_call))find_next(&found[0], "syscall");
    libc_control = (__typeof__(libc_control))find_next(&found[1], "prctl");
}

__attribute__((noinline)) static long own_call(long number, long a, long b, long c, long d, long e, long f) {
    if (sets_sandbox(number, a)) retreat_from_sandbox();
    return as_libc_returns((process.settings != NULL ? call_unseen : system_call)(number, a, b, c, d, e, f));
}

long any_call(long number, long a, long b, long c, long d, long e, long f) {
    const bool is_plain = (process.settings == NULL && !sets_sandbox(number, a)) || number == SYS_futex;
    return (is_plain && libc_call != NULL ? libc_call : own_call)(number, a, b, c, d, e, f);
}

int process_control(int option, long a, long b, long c, long d) {
    if (sets_sandbox(SYS_prctl, option)) retreat_from_sandbox();
    if (libc_control != NULL) return libc_control(option, a, b, c, d);
    return (int)as_libc_returns(system_call(SYS_prctl, option, a, b, c, d, 0));
}
