// Sends a call with its thread's registers and stack, for the collector to unwind.
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "runtime/heap/shim.h"
#include "runtime/python/in_target.h"

enum {
    LINE = SEPIA_HEAP_LINE,
    FOREIGN_STACK_BYTES = 64 << 10,
    FIRST_STACK_BYTES = 64 << 20,  // The kernel maps nothing else this near to the first thread's stack.
};

typedef uint64_t Lane __attribute__((vector_size(16), may_alias));

static char* mirror_bytes[SEPIA_HEAP_MIRRORS];
static uint32_t protections = 1;

void note_protection(void) {
    __atomic_add_fetch(&protections, 1, __ATOMIC_RELEASE);
}

// The kernel reads the mask before it finds the request invalid.
static uint64_t readable_until(uint64_t start, uint64_t end) {
    uint64_t page = start / PAGE * PAGE;
    while (page < end && SYSTEM(rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) != -EFAULT) page += PAGE;
    return page < end ? page : end;
}

// A coroutine's stack may lie just below a thread's that has no guard page, and libc unmaps without telling
// us. With that flag msync does nothing but look for holes.
static bool has_hole(uint64_t start, uint64_t end) {
    return start < end && SYSTEM(msync, start, end - start, MS_ASYNC) != 0;
}

// 0 where the thread may be on a coroutine's or a signal's stack, whose end is not known. The kernel put
// those random bytes just above the first frame, and glibc keeps another thread's descriptor above its stack.
static uint64_t top_of_stack(uint64_t start) {
    const bool is_first = own_thread_pointer() == program.first_thread;
    const uint64_t top = (is_first ? getauxval(AT_RANDOM) : own_thread_pointer()) / LINE * LINE;
    if (top - start > (is_first ? FIRST_STACK_BYTES : program.stack_bytes)) return 0;
    if (thread.protections != LOAD(protections) || (!is_first && has_hole(thread.readable_from, top))) {
        thread.protections = LOAD(protections);
        thread.readable_from = top;
    }
    if (start >= thread.readable_from) return top;
    if (readable_until(start, thread.readable_from) != thread.readable_from) return 0;
    thread.readable_from = start / PAGE * PAGE;
    return top;
}

static uint32_t take_mirror(void) {
    for (uint32_t step = 0; step < SEPIA_HEAP_MIRRORS; ++step) {
        const uint32_t index = (thread.writer.tid + step) % SEPIA_HEAP_MIRRORS;
        struct Mirror* mirror = &program.life->mirrors[index];
        if (__atomic_exchange_n(&mirror->is_held, true, __ATOMIC_ACQUIRE)) continue;
        if (mirror->calls != 0) return index;
        // What is there already is the parent's.
        char* inherited = __atomic_exchange_n(&mirror_bytes[index], NULL, __ATOMIC_ACQ_REL);
        if (inherited != NULL) SYSTEM(munmap, inherited, program.stack_bytes);
        const long zeros =
            SYSTEM(mmap, 0, program.stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (zeros < 0) {
            STORE(mirror->is_held, false);
            break;
        }
        mirror_bytes[index] = (char*)zeros;
        return index;
    }
    return SEPIA_HEAP_NO_MIRROR;
}

// Another thread may be writing to this stack, so each line is read once. Returns the end of the runs.
static char* write_changes(char* into, const Lane* stack, uint32_t bytes, Lane* mirror) {
    _Static_assert(LINE == 4 * sizeof(Lane), "a line is the four lanes below");
    struct SepiaHeapRun* run = NULL;
    for (uint32_t offset = 0; offset < bytes; offset += LINE, stack += 4, mirror += 4) {
        Lane a = stack[0], b = stack[1], c = stack[2], d = stack[3];
        const Lane changes = (a ^ mirror[0]) | (b ^ mirror[1]) | (c ^ mirror[2]) | (d ^ mirror[3]);
        if ((changes[0] | changes[1]) == 0) {
            run = NULL;
            continue;
        }
        mirror[0] = a, mirror[1] = b, mirror[2] = c, mirror[3] = d;
        if (run == NULL) {
            run = (struct SepiaHeapRun*)into;
            *run = (struct SepiaHeapRun){offset, 0};
            into += sizeof *run;
        }
        __builtin_memcpy(into, mirror, LINE);
        into += LINE;
        run->bytes += LINE;
    }
    return into;
}

// Beyond a foreign stack lies memory that another thread may unmap, so the kernel copies, if it is allowed
// to.
static char* write_whole(char* into, struct SepiaHeapCall* call, uint64_t start, uint32_t most_bytes) {
    struct SepiaHeapRun* run = (struct SepiaHeapRun*)into;
    const struct iovec local = {run + 1, most_bytes};
    const struct iovec remote = {(void*)start, most_bytes};
    long count = SYSTEM(process_vm_readv, SYSTEM(gettid, 0), &local, 1, &remote, 1, 0);
    if (count <= 0) {
        count = (long)(readable_until(start, start + most_bytes) - start);
        copy_bytes(run + 1, (const void*)start, (uint64_t)count);
    }
    *run = (struct SepiaHeapRun){0, (uint32_t)count};
    call->stack_bytes = (uint32_t)count;
    call->stack_was_cut = count == most_bytes;
    return (char*)(run + 1) + count;
}

__attribute__((noinline)) static void send_stack(enum SepiaHeapKind kind, struct SepiaHeapRange block,
                                                 const uint64_t* registers) {
    const uint64_t start = registers[SEPIA_STACK_POINTER] / LINE * LINE;
    const uint64_t top = top_of_stack(start);
    const bool is_deep = top == 0 && own_thread_pointer() - start < FIRST_STACK_BYTES;
    const uint64_t wanted = top != 0 ? top - start : is_deep ? UINT64_MAX : FOREIGN_STACK_BYTES;
    const uint32_t bytes = wanted < program.stack_bytes ? (uint32_t)wanted : program.stack_bytes;
    // The time must be read with the mirror in hand, as it puts the mirror's records in order.
    const uint32_t mirror = top != 0 ? take_mirror() : SEPIA_HEAP_NO_MIRROR;
    uint64_t now = read_clock(CLOCK_MONOTONIC);
    const bool sent_name = send_name_if_stale(now);
    if (send_mappings_if_stale(now) || sent_name) now = read_clock(CLOCK_MONOTONIC);

    const bool has_python = LOAD(program.has_python);
    struct SepiaDraft draft;
    struct SepiaHeapCall* call = reserve_record(
        &draft, kind, now,
        sizeof *call + (has_python ? SEPIA_PYTHON_MOST_BYTES : 0) + sepia_heap_most_run_bytes(bytes));
    if (call != NULL) {
        const uint32_t python_bytes = has_python ? sepia_read_python(call + 1, now) : 0;
        char* end = (char*)(call + 1) + python_bytes;
        call->block = block;
        for (int number = 0; number < SEPIA_REGISTERS; ++number) call->registers[number] = registers[number];
        call->stack_start = start;
        call->python_bytes = python_bytes;
        call->mirror = mirror;
        if (mirror == SEPIA_HEAP_NO_MIRROR) {
            end = write_whole(end, call, start, bytes);
        } else {
            call->stack_bytes = bytes;
            call->stack_was_cut = bytes < wanted;
            call->earlier_calls = program.life->mirrors[mirror].calls++;
            end = write_changes(end, (const Lane*)start, bytes,
                                (Lane*)(mirror_bytes[mirror] + program.stack_bytes - bytes));
        }
        sepia_commit(&program.channel, &draft, (uint32_t)(end - (char*)call));
    }
    if (mirror != SEPIA_HEAP_NO_MIRROR) STORE(program.life->mirrors[mirror].is_held, false);
}

void send_call(enum SepiaHeapKind kind, const void* start, uint64_t bytes) {
    if (!introduce_thread()) return;
    uint64_t registers[SEPIA_REGISTERS];
    for (int number = 0; number < SEPIA_REGISTERS; ++number) registers[number] = 0;
    save_own_registers(registers);
    send_stack(kind, (struct SepiaHeapRange){(uint64_t)start, bytes}, registers);
}
