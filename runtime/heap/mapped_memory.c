// Anonymous mmap and brk. Each call is reported, but for the allocator's own: its blocks count instead.
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/heap/shim.h"

enum { REMAP_KEEPS_OLD = 4 };  // MREMAP_DONTUNMAP, of Linux 5.7.

extern void* __sbrk(intptr_t change) __attribute__((weak, visibility("default")));  // musl has none.

// Before glibc 2.34 dlsym allocates, so an allocator that is built in comes here before the search has ended.
static void* early_mmap(void* wanted, size_t bytes, int protection, int flags, int file, off_t offset) {
    return (void*)own_call(SYS_mmap, (long)wanted, (long)bytes, protection, flags, file, offset);
}

static int early_munmap(void* start, size_t bytes) {
    return (int)own_call(SYS_munmap, (long)start, (long)bytes, 0, 0, 0, 0);
}

static void* early_mremap(void* old, size_t old_bytes, size_t bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void* wanted = va_arg(rest, void*);
    va_end(rest);
    return (void*)own_call(SYS_mremap, (long)old, (long)old_bytes, (long)bytes, flags, (long)wanted, 0);
}

static int early_mprotect(void* start, size_t bytes, int protection) {
    return (int)own_call(SYS_mprotect, (long)start, (long)bytes, protection, 0, 0, 0);
}

// libc remembers the break, so it must be the one to move it.
static int early_brk(void* end) {
    return __sbrk((intptr_t)end - (intptr_t)__sbrk(0)) == (void*)-1 ? -1 : 0;
}

static struct {
    __typeof__(mmap)* mmap;
    __typeof__(munmap)* munmap;
    __typeof__(mremap)* mremap;
    __typeof__(mprotect)* mprotect;
    __typeof__(sbrk)* sbrk;
    __typeof__(brk)* brk;
} next = {early_mmap, early_munmap, early_mremap, early_mprotect, __sbrk, early_brk};

static bool has_reserved;

// Not on first use, which may be in a signal handler, or under one of the allocator's locks.
void find_mapping_calls(void) {
    FIND(mmap);
    FIND(munmap);
    FIND(mremap);
    FIND(mprotect);
    FIND(sbrk);
    FIND(brk);
}

static uint64_t whole_pages(uint64_t bytes) {
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

#define IS_REPORTED() is_reported(__builtin_return_address(0))

static bool is_reported(const void* caller) {
    return !holds(program.allocator, caller) && !thread.is_in_python_allocator && is_recording();
}

static void send_range(enum SepiaHeapKind kind, const void* start, uint64_t bytes) {
    const struct SepiaHeapRange range = {(uint64_t)start, bytes};
    send_record(kind, &range, sizeof range);
}

EXPORTED void* mmap(void* wanted, size_t bytes, int protection, int flags, int file, off_t offset) {
    find_allocator();
    void* start = next.mmap(wanted, bytes, protection, flags, file, offset);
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
    find_allocator();
    const bool is_valid = (uint64_t)start % PAGE == 0 && bytes < INT64_MAX;
    if (is_valid && IS_REPORTED()) send_range(SEPIA_HEAP_UNMAP, start, whole_pages(bytes));
    const int outcome = next.munmap(start, bytes);
    note_protection();
    return outcome;
}

EXPORTED void* mremap(void* old, size_t old_bytes, size_t bytes, int flags, ...) {
    find_allocator();
    va_list rest;
    va_start(rest, flags);
    void* wanted = (flags & (MREMAP_FIXED | REMAP_KEEPS_OLD)) != 0 ? va_arg(rest, void*) : NULL;
    va_end(rest);
    // With no old size, it makes a second view of the same pages.
    const bool is_followed = (uint64_t)old % PAGE == 0 && old_bytes != 0 && IS_REPORTED();
    if (is_followed) send_range(SEPIA_HEAP_REMAP_FROM, old, whole_pages(old_bytes));
    void* start = next.mremap(old, old_bytes, bytes, flags, wanted);
    note_protection();
    if (!is_followed) return start;
    const bool has_failed = start == MAP_FAILED;
    send_call(SEPIA_HEAP_REMAP_TO, has_failed ? old : start, whole_pages(has_failed ? old_bytes : bytes));
    return start;
}

EXPORTED int mprotect(void* start, size_t bytes, int protection) {
    find_allocator();
    if ((protection & PROT_READ) == 0) note_protection();
    const int outcome = next.mprotect(start, bytes, protection);
    if (outcome != 0 || !IS_REPORTED()) return outcome;
    if ((protection & PROT_EXEC) != 0) note_generated_code();
    if (protection == PROT_NONE) {
        STORE(has_reserved, true);
        send_range(SEPIA_HEAP_MAKE_INACCESSIBLE, start, whole_pages(bytes));
    }
    if ((protection & PROT_WRITE) != 0 && LOAD(has_reserved))
        send_call(SEPIA_HEAP_MAKE_ACCESSIBLE, start, whole_pages(bytes));
    return outcome;
}

static void send_break(const char* before, const char* after) {
    if (after > before) send_call(SEPIA_HEAP_MAP, before, (uint64_t)(after - before));
    if (after < before) send_range(SEPIA_HEAP_UNMAP, after, (uint64_t)(before - after));
}

EXPORTED void* sbrk(intptr_t change) {
    find_allocator();
    char* before = next.sbrk(change);
    if (before != (void*)-1 && IS_REPORTED()) send_break(before, before + change);
    return before;
}

EXPORTED int brk(void* end) {
    find_allocator();
    if (!IS_REPORTED()) return next.brk(end);
    const char* before = (const char*)SYSTEM(brk, 0);
    const int outcome = next.brk(end);
    send_break(before, (const char*)SYSTEM(brk, 0));
    return outcome;
}
