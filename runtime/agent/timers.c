// A timer on each thread's CPU clock. Linux raises its signal on the way back to user mode, never inside a
// system call, so no call is cut short (CONFIG_POSIX_CPU_TIMERS_TASK_WORK).
#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "arch/raw_signals.h"
#include "runtime/agent/agent.h"

__thread struct Thread thread;

static struct KernelAction programs_action;  // Usually glibc's, for pthread_cancel.
static pthread_key_t exit_key;
static bool has_exit_key;

DEFINE_RETURN_FROM_SIGNAL;

static void on_signal(int number, siginfo_t* info, void* context) {
    if (info->si_code == (process.is_beside_perf ? POLL_IN : SI_TIMER)) {
        if (thread.tid != 0) take_sample(context);
        return;
    }
    const SignalHandler handler = __atomic_load_n(&programs_action.handler, __ATOMIC_ACQUIRE);
    if ((uintptr_t)handler <= (uintptr_t)SIG_IGN) return;
    // It may never return, so it gets the mask that it would have had without us.
    const uint64_t mask = ((ucontext_t*)context)->uc_sigmask.__val[0] | AGENT_SIGNAL_BIT;
    SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    handler(number, info, context);
}

void claim_signal(void) {
    struct KernelAction former = {0};
    SYSTEM(rt_sigaction, SEPIA_AGENT_SIGNAL, NULL, &former, sizeof former.mask);
    if (former.handler == on_signal) return;
    programs_action = former;
    // The full mask keeps a handler that never returns from abandoning a record.
    const struct KernelAction action =
        kernel_action(on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK, UINT64_MAX);
    SYSTEM(rt_sigaction, SEPIA_AGENT_SIGNAL, &action, NULL, sizeof action.mask);
}

long change_action(const struct KernelAction* wanted, struct KernelAction* former) {
    if (wanted != NULL && !is_readable((uint64_t)wanted)) return -EFAULT;
    claim_signal();
    const struct KernelAction before = programs_action;
    if (wanted != NULL) programs_action = *wanted;
    const long error = SYSTEM(rt_sigaction, SEPIA_AGENT_SIGNAL, NULL, former, sizeof before.mask);
    if (error == 0 && former != NULL) *former = before;
    return error;
}

static void on_thread_exit(void* unused) {
    (void)unused;
    if (process.is_sandboxed) return;
    stop_timer();
    thread.awaits_signal_stack = false;
    free_signal_stack();
}

void prepare_timers(void) {
    claim_signal();
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static struct timespec to_timespec(uint64_t time) {
    return (struct timespec){(time_t)(time / NANOSECONDS_PER_SECOND), (long)(time % NANOSECONDS_PER_SECOND)};
}

// It gives a thread that is shorter than the interval its fair chance.
static uint64_t random_phase(uint64_t interval) {
    return ((read_clock(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15U) >> 16) % interval;
}

// A perf event repeats its period until it overflows in user mode, so that must not be very short.
static uint64_t first_period(uint64_t interval) {
    enum { SHORTEST_PERIOD = 100000 };
    const uint64_t phase = random_phase(interval);
    return phase > SHORTEST_PERIOD ? phase : interval > SHORTEST_PERIOD ? SHORTEST_PERIOD : interval;
}

static struct itimerspec schedule(uint64_t interval, uint64_t tick) {
    // An interval of just one tick would miss every tick that came a little early.
    if (interval <= tick) return (struct itimerspec){to_timespec(tick / 16), {0, 1000}};
    return (struct itimerspec){to_timespec(interval), to_timespec(1000 + random_phase(interval))};
}

void set_timer(void) {
    thread.interval = __atomic_load_n(&process.settings->interval, __ATOMIC_RELAXED);
    if (process.is_beside_perf) {
        stop_perf_ticks();
        if (!start_perf_ticks()) stop_timer();
        return;
    }
    const struct itimerspec times = schedule(thread.interval, process.settings->tick);
    SYSTEM(timer_settime, thread.timer, 0, &times, NULL);
}

void start_timer(uint64_t stack_top) {
    struct SepiaAgentSettings* settings = process.settings;
    thread.stack_top = stack_top;
    if (process.pid == 0 || !has_exit_key || settings->mode == SEPIA_AGENT_ENDED || process.is_sandboxed)
        return;
    thread.own_tid = SYSTEM(gettid, 0);
    const uint32_t tid =
        process.in_other_namespace ? sepia_id_in_proc(&process.channel, "/proc/thread-self") : thread.own_tid;
    struct sigevent event = {.sigev_signo = SEPIA_AGENT_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = (pid_t)thread.own_tid;
    pthread_setspecific(exit_key, &thread);
    thread.awaits_signal_stack = !take_signal_stack();
    thread.interval = __atomic_load_n(&settings->interval, __ATOMIC_RELAXED);
    if (process.is_beside_perf) thread.interval = first_period(thread.interval);
    if (tid == 0 || thread.awaits_signal_stack ||
        (process.is_beside_perf ? !start_perf_ticks()
                                : SYSTEM(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread.timer) != 0))
        return;

    thread.writer = (struct SepiaWriter){.pid = process.pid, .tid = tid};
    if (process.is_beside_perf) send_word(SEPIA_AGENT_TAKES_OVER);
    thread.tid = tid;
    thread.was_signalled = false;
    thread.cpu_time = read_clock(CLOCK_THREAD_CPUTIME_ID);
    __atomic_store_n(&settings->timed_threads[tid % SEPIA_AGENT_THREADS], tid, __ATOMIC_RELAXED);
    if (!process.is_beside_perf) set_timer();
}

void stop_timer(void) {
    // After a fork that bypassed libc, the timer's id is the parent's.
    uint32_t tid = __atomic_exchange_n(&thread.tid, 0, __ATOMIC_SEQ_CST);
    if (tid == 0 || process.is_sandboxed || SYSTEM(gettid, 0) != thread.own_tid) return;
    if (process.is_beside_perf) {
        stop_perf_ticks();
        send_word(SEPIA_AGENT_HANDS_BACK);
    } else {
        SYSTEM(timer_delete, thread.timer);
    }
    __atomic_compare_exchange_n(&process.settings->timed_threads[tid % SEPIA_AGENT_THREADS], &tid, 0, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
