// Sends a record with its thread's registers and stack, for the collector to unwind.
#include <sys/auxv.h>
#include <sys/uio.h>

#include "arch/interposing.h"
#include "runtime/guest/guest.h"
#include "runtime/python/in_target.h"
#include "runtime/transport/system.h"

// The linker defines these.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

// The kernel put those random bytes just above the first thread's frames, and glibc keeps any other's
// descriptor above its stack.
static uint64_t bytes_in_use(uint64_t start) {
    const uint64_t to_first = getauxval(AT_RANDOM) - start;
    const uint64_t to_own = own_thread_pointer() - start;
    return to_first < to_own ? to_first : to_own;
}

// What the kernel has once read of the thread's own stack, up to its top. That stays mapped.
static __thread uint64_t readable_start;
static __thread uint64_t readable_end;

// The first thread's descriptor lies among other mappings, and says nothing about its stack.
static bool is_top_of_own_stack(uint64_t address) {
    return address == (SYSTEM(gettid, 0) == SYSTEM(getpid, 0) ? getauxval(AT_RANDOM) : own_thread_pointer());
}

// A coroutine's stack ends where nobody says, so the kernel copies. Where it will not, a page is safe.
static uint32_t copy_stack(void* into, uint64_t start, uint32_t bytes) {
    if (start >= readable_start && start + bytes <= readable_end) {
        copy_bytes(into, (const void*)start, bytes);
        return bytes;
    }
    const struct iovec local = {into, bytes};
    const struct iovec remote = {(void*)start, bytes};
    const long count = SYSTEM(process_vm_readv, SYSTEM(gettid, 0), &local, 1, &remote, 1, 0);
    if (count == bytes && bytes == bytes_in_use(start) && is_top_of_own_stack(start + bytes)) {
        readable_start = start;
        readable_end = start + bytes;
    }
    if (count > 0) return (uint32_t)count;
    const uint32_t in_page = SEPIA_SMALLEST_PAGE - start % SEPIA_SMALLEST_PAGE;
    copy_bytes(into, (const void*)start, bytes < in_page ? bytes : in_page);
    return bytes < in_page ? bytes : in_page;
}

// The search costs more than all the rest, so after one in vain the next must wait.
static bool finds_python(uint64_t now) {
    enum { NANOSECONDS_BETWEEN_SEARCHES = 1000000 };
    static __thread uint64_t next_search;
    if (now < next_search) return false;
    const bool is_found = sepia_has_python(now);
    if (!is_found) next_search = now + NANOSECONDS_BETWEEN_SEARCHES;
    return is_found;
}

bool sepia_send_with_stack(uint32_t kind, uint64_t now, const void* payload, uint32_t bytes) {
    if (!sepia_is_recording()) return false;
    struct SepiaGuestStack head = {
        .shim_start = (uint64_t)__ehdr_start, .shim_end = (uint64_t)__etext, .payload_bytes = bytes};
    save_own_registers(head.registers);
    const uint64_t start = head.registers[SEPIA_STACK_POINTER];
    const uint64_t wanted = bytes_in_use(start);
    const uint32_t limit = sepia_guest.settings->stack_bytes;
    const uint32_t most = wanted < limit ? (uint32_t)wanted : limit;
    const bool has_python = sepia_guest.settings->follows_python && finds_python(now);
    const uint32_t before = (uint32_t)(sizeof head + sepia_record_stride(bytes));

    struct SepiaDraft draft;
    char* room = sepia_begin_record(
        &draft, kind, now, before + (has_python ? SEPIA_PYTHON_MOST_BYTES : 0) + most, SEPIA_ORDINARY);
    if (room == NULL) return false;
    head.python_bytes = has_python ? sepia_read_python(room + before, now) : 0;
    head.stack_bytes = copy_stack(room + before + head.python_bytes, start, most);
    head.stack_was_cut = head.stack_bytes == most && most < wanted;
    copy_bytes(room, &head, sizeof head);
    copy_bytes(room + sizeof head, payload, bytes);
    sepia_commit(&sepia_guest.channel, &draft, before + head.python_bytes + head.stack_bytes);
    return true;
}
