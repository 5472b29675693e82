// Keeps the agent's signal and signal stack out of sight of a program that goes round glibc's checks by
// calling syscall(). One that has its own system call instruction is beyond the reach of this.
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include "arch/raw_signals.h"
#include "runtime/agent/agent.h"

static long as_libc_returns(long result) {
    if ((unsigned long)result < (unsigned long)-4095) return result;
    errno = (int)-result;
    return -1;
}

EXPORTED int sigaltstack(const stack_t* wanted, stack_t* former) {
    return (int)as_libc_returns(change_signal_stack(wanted, former));
}

// Blocking the signal does no harm, and the collector reports the time that it hides.
static long call_unseen(long number, long first, long second, long third, long fourth, long fifth,
                        long sixth) {
    if (number == SYS_sigaltstack) return change_signal_stack((const stack_t*)first, (stack_t*)second);
    if (number == SYS_rt_sigaction && (int)first == SEPIA_AGENT_SIGNAL && fourth == sizeof(uint64_t))
        return change_action((const void*)second, (void*)third);

    const bool takes_signals = number == SYS_signalfd4 || number == SEPIA_OLD_SIGNALFD_CALL;
    long* set = number == SYS_rt_sigtimedwait ? &first : takes_signals ? &second : NULL;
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

// It cannot look for the next one, as allocators call it from within dlsym.
EXPORTED long syscall(long number, ...) {
    long given[6];
    va_list list;
    va_start(list, number);
    for (int index = 0; index < 6; ++index) given[index] = va_arg(list, long);
    va_end(list);
    return as_libc_returns((process.settings != NULL ? call_unseen : system_call)(
        number, given[0], given[1], given[2], given[3], given[4], given[5]));
}
