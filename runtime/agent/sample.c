// Copies the interrupted thread's registers and stack into a record.
#include <errno.h>
#include <sys/uio.h>

#include "arch/raw_signals.h"
#include "runtime/agent/agent.h"
#include "runtime/python/in_target.h"

enum { PAGE = SEPIA_SMALLEST_PAGE, USUAL_STACK_BYTES = 8 << 20 };

// The kernel reads the mask before it finds the request invalid.
bool is_readable(uint64_t address) {
    return address != 0 && SYSTEM(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != -EFAULT;
}

// Returns how much was readable. Past the end of a coroutine's or signal's stack lies memory that another
// thread may unmap at any moment, so there the kernel copies, if it is allowed to.
static uint64_t copy_memory(void* to, uint64_t start, uint64_t size, bool is_own_stack) {
    if (!is_own_stack) {
        const struct iovec local = {to, size};
        const struct iovec remote = {(void*)start, size};
        const long count = SYSTEM(process_vm_readv, thread.own_tid, &local, 1, &remote, 1, 0);
        if (count > 0) return (uint64_t)count;
    }
    uint64_t end = start;
    while (end < start + size && is_readable(end / PAGE * PAGE)) end = (end / PAGE + 1) * PAGE;
    if (end - start < size) size = end - start;
    copy_bytes(to, (const void*)start, size);
    return size;
}

static void send_sample(const ucontext_t* context, uint64_t previous_cpu_time, bool is_first) {
    const uint64_t stack_pointer = interrupted_register(context, SEPIA_STACK_POINTER);
    uint64_t start = stack_pointer - SEPIA_RED_ZONE;
    if (!is_readable(start / PAGE * PAGE)) start = stack_pointer;
    const uint32_t limit = process.settings->stack_bytes;
    const uint64_t live = thread.stack_top - start;
    const uint32_t wanted = live < limit ? (uint32_t)live : limit;

    const bool reads_python = process.has_python && process.settings->reads_python != 0;
    struct SepiaDraft draft;
    struct SepiaThreadState* state =
        begin_record(&draft, SEPIA_AGENT_SAMPLE, wanted + (reads_python ? SEPIA_PYTHON_MOST_BYTES : 0));
    if (state == NULL) return;
    const uint32_t python_bytes = reads_python ? sepia_read_python(state + 1, thread.writer.last_time) : 0;
    state->python_bytes = python_bytes;
    state->interval = process.settings->interval;
    state->signal_stack = (uint64_t)&draft;
    state->cpu_time = thread.cpu_time;
    state->previous_cpu_time = previous_cpu_time;
    state->is_first = is_first;
    state->cpu = 0;
    SYSTEM(getcpu, &state->cpu);
    for (int number = 0; number < SEPIA_REGISTERS; ++number)
        state->registers[number] = interrupted_register(context, number);
    const uint32_t copied =
        (uint32_t)copy_memory((char*)(state + 1) + python_bytes, start, wanted, live < USUAL_STACK_BYTES);
    state->stack_start = start;
    state->stack_was_cut = copied == limit;
    end_record(&draft, python_bytes + copied);
}

// However slow a sample is, the program gets on in between.
static void sample_beside_perf(const ucontext_t* context) {
    const uint64_t start = read_clock(CLOCK_MONOTONIC);
    if (start < thread.rest_end) return;
    send_sample(context, 0, false);
    const uint64_t end = read_clock(CLOCK_MONOTONIC);
    thread.rest_end = end + (end - start < thread.interval ? end - start : thread.interval) / 2;
}

void take_sample(const ucontext_t* context) {
    const uint32_t mode = __atomic_load_n(&process.settings->mode, __ATOMIC_RELAXED);
    if (mode == SEPIA_AGENT_ENDED || !is_fit_for_samples(&context->uc_stack) || process.is_sandboxed)
        stop_timer();
    if (process.is_beside_perf) {
        if (mode == SEPIA_AGENT_SAMPLING && thread.tid != 0) sample_beside_perf(context);
        if (thread.tid != 0 && thread.interval != process.settings->interval) set_timer();
        return;
    }

    const uint64_t previous_cpu_time = thread.cpu_time;
    const bool is_first = !thread.was_signalled;
    thread.cpu_time = read_clock(CLOCK_THREAD_CPUTIME_ID);
    thread.was_signalled = true;
    if (mode != SEPIA_AGENT_SAMPLING) return;
    if (thread.interval != process.settings->interval) set_timer();

    const enum Mappings mappings =
        send_mappings_if_stale(interrupted_register(context, SEPIA_INSTRUCTION_POINTER));
    if (mappings == MAPPINGS_BEING_READ)
        thread.cpu_time = previous_cpu_time;  // The next stands for this one too.
    // Mappings that did not fit were counted as lost, in place of this sample.
    if (mappings == MAPPINGS_SENT) send_sample(context, previous_cpu_time, is_first);
}
