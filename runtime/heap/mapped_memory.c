// Anonymous mmap and brk. Each call is reported, but for the allocator's own: its blocks count instead.
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/heap/shim.h"

enum { REMAP_KEEPS_OLD = 4 };  // MREMAP_DONTUNMAP, of Linux 5.7.

static bool has_reserved;

static uint64_t whole_pages(uint64_t bytes) {
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

#define IS_REPORTED() is_reported(__builtin_return_address(0))

static bool is_reported(const void* caller) {
    return find_allocator() && !holds(program.allocator, caller) && !thread.is_in_python_allocator &&
           is_recording();
}

static void send_range(enum SepiaHeapKind kind, const void* start, uint64_t bytes) {
    const struct SepiaHeapRange range = {(uint64_t)start, bytes};
    send_record(kind, &range, sizeof range);
}

EXPORTED void* mmap(void* wanted, size_t bytes, int protection, int flags, int file, off_t offset) {
    NEXT(mmap);
    void* start = next(wanted, bytes, protection, flags, file, offset);
    if (start == MAP_FAILED || !IS_REPORTED()) return start;
    const bool is_anonymous = (flags & MAP_ANONYMOUS) != 0;
    if ((protection & PROT_EXEC) != 0) is_anonymous ? note_generated_code() : note_new_library();
    if ((flags & MAP_FIXED) != 0 && (protection & PROT_READ) == 0) note_protection();
    if (!is_anonymous) {
        if ((flags & MAP_FIXED) != 0) send_range(SEPIA_HEAP_UNMAP, start, whole_pages(bytes));
    } else if (protection == PROT_NONE) {
        STORE(has_reserved, true);
        send_range(SEPIA_HEAP_RESERVE, start, whole_pages(bytes));
    } else {
        send_call(SEPIA_HEAP_MAP, start, whole_pages(bytes));
    }
    return start;
}

EXPORTED void* mmap64(void*, size_t, int, int, int, off64_t) __attribute__((alias("mmap"), nothrow, leaf));

EXPORTED int munmap(void* start, size_t bytes) {
    NEXT(munmap);
    const bool is_valid = (uint64_t)start % PAGE == 0 && bytes < INT64_MAX;
    if (is_valid && IS_REPORTED()) send_range(SEPIA_HEAP_UNMAP, start, whole_pages(bytes));
    return next(start, bytes);
}

EXPORTED void* mremap(void* old, size_t old_bytes, size_t bytes, int flags, ...) {
    NEXT(mremap);
    va_list rest;
    va_start(rest, flags);
    void* wanted = (flags & (MREMAP_FIXED | REMAP_KEEPS_OLD)) != 0 ? va_arg(rest, void*) : NULL;
    va_end(rest);
    // With no old size, it makes a second view of the same pages.
    if ((uint64_t)old % PAGE != 0 || old_bytes == 0 || !IS_REPORTED())
        return next(old, old_bytes, bytes, flags, wanted);
    send_range(SEPIA_HEAP_REMAP_FROM, old, whole_pages(old_bytes));
    void* start = next(old, old_bytes, bytes, flags, wanted);
    const bool has_failed = start == MAP_FAILED;
    send_call(SEPIA_HEAP_REMAP_TO, has_failed ? old : start, whole_pages(has_failed ? old_bytes : bytes));
    return start;
}

EXPORTED int mprotect(void* start, size_t bytes, int protection) {
    NEXT(mprotect);
    if ((protection & PROT_READ) == 0) note_protection();
    const int outcome = next(start, bytes, protection);
    if (outcome != 0 || !IS_REPORTED()) return outcome;
    if ((protection & PROT_EXEC) != 0) note_generated_code();
    if ((protection & PROT_WRITE) != 0 && LOAD(has_reserved))
        send_call(SEPIA_HEAP_MAKE_ACCESSIBLE, start, whole_pages(bytes));
    return outcome;
}

static void send_break(const char* before, const char* after) {
    if (after > before) send_call(SEPIA_HEAP_MAP, before, (uint64_t)(after - before));
    if (after < before) send_range(SEPIA_HEAP_UNMAP, after, (uint64_t)(before - after));
}

EXPORTED void* sbrk(intptr_t change) {
    NEXT(sbrk);
    char* before = next(change);
    if (before != (void*)-1 && IS_REPORTED()) send_break(before, before + change);
    return before;
}

EXPORTED int brk(void* end) {
    NEXT(brk);
    if (!IS_REPORTED()) return next(end);
    const char* before = (const char*)SYSTEM(brk, 0);
    const int outcome = next(end);
    send_break(before, (const char*)SYSTEM(brk, 0));
    return outcome;
}
