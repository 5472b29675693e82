// Copies the interrupted thread's registers and stack into a slot.
#include <errno.h>
#include <sys/uio.h>

#include "runtime/agent/agent.h"

enum { PAGE = 4096, USUAL_STACK_BYTES = 8 << 20 };

// The kernel reads the mask before it finds the request invalid.
static bool is_readable(uint64_t page) {
    return page != 0 && SYSTEM(rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) != -EFAULT;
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

static void copy_stack(struct SepiaWireSlot* slot, uint64_t stack_pointer) {
    uint64_t start = stack_pointer - SEPIA_WIRE_RED_ZONE;
    if (!is_readable(start / PAGE * PAGE)) start = stack_pointer;
    const uint64_t limit = process.area->stack_bytes;
    const uint64_t live = thread.stack_top - start;
    slot->stack_start = start;
    slot->payload_bytes = copy_memory(slot + 1, start, live < limit ? live : limit, live < USUAL_STACK_BYTES);
    slot->stack_was_cut = slot->payload_bytes == limit;
}

void take_sample(const ucontext_t* context) {
    static const uint8_t dwarf_order[SEPIA_WIRE_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    const greg_t* registers = context->uc_mcontext.gregs;
    const uint32_t mode = __atomic_load_n(&process.area->mode, __ATOMIC_RELAXED);
    if (mode == SEPIA_WIRE_ENDED) stop_timer();

    const uint64_t previous_cpu_time = thread.cpu_time;
    const bool is_first = !thread.was_signalled;
    thread.cpu_time = read_clock(CLOCK_THREAD_CPUTIME_ID);
    thread.was_signalled = true;
    if (mode != SEPIA_WIRE_SAMPLING) return;
    if (thread.interval != process.area->interval) set_timer();

    const enum Mappings mappings = send_mappings_if_stale(registers[REG_RIP]);
    if (mappings == MAPPINGS_BEING_READ) {
        thread.cpu_time = previous_cpu_time;  // The next sample stands for this one too.
        return;
    }
    struct SepiaWireSlot* slot = mappings == MAPPINGS_SENT ? claim_slot(SEPIA_WIRE_SAMPLE) : NULL;
    if (slot == NULL) {
        __atomic_add_fetch(&process.area->lost_samples, 1, __ATOMIC_RELAXED);
        return;
    }
    slot->cpu_time = thread.cpu_time;
    slot->previous_cpu_time = previous_cpu_time;
    slot->is_first = is_first;
    SYSTEM(getcpu, &slot->cpu);
    for (int index = 0; index < SEPIA_WIRE_REGISTERS; ++index) {
        slot->registers[index] = registers[dwarf_order[index]];
    }
    copy_stack(slot, registers[REG_RSP]);
    publish_slot(slot);
}
