// malloc and its family. A call that is not sampled is a test, and then a jump to the allocator.
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "runtime/heap/shim.h"

enum { EARLY_ALIGNMENT = 16 };

static void free_early(void* block);

// A thread's first allocation takes the slow path, which fills these in.
static struct {
    __typeof__(free)* free;
    __typeof__(malloc)* malloc;
    __typeof__(calloc)* calloc;
    __typeof__(realloc)* realloc;
    __typeof__(posix_memalign)* posix_memalign;
    __typeof__(aligned_alloc)* aligned_alloc;
    __typeof__(memalign)* memalign;
    __typeof__(valloc)* valloc;
    __typeof__(pvalloc)* pvalloc;
} next = {free_early};

static bool is_found;
static __thread bool is_searching;

// Before glibc 2.34, dlsym itself allocates a few bytes. They are watched, and never given back.
static _Alignas(EARLY_ALIGNMENT) char early_blocks[2048];
static size_t early_bytes;

static void* allocate_early(size_t bytes) {
    thread.countdown = 0;
    if (bytes >= sizeof early_blocks) return NULL;
    const size_t taken = (bytes / EARLY_ALIGNMENT + 1) * EARLY_ALIGNMENT;
    const size_t start = __atomic_fetch_add(&early_bytes, taken, __ATOMIC_RELAXED);
    if (start + taken > sizeof early_blocks) return NULL;
    always_watch(early_blocks + start);
    return early_blocks + start;
}

static bool is_early(const void* block) {
    return holds((struct SepiaHeapRange){(uint64_t)early_blocks, sizeof early_blocks}, block);
}

bool find_allocator(void) {
    if (LOAD(is_found)) return true;
    if (is_searching) return false;
    is_searching = true;
    thread.countdown = 0;
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(free);
    FIND(posix_memalign);
    FIND(aligned_alloc);
    FIND(memalign);
    FIND(valloc);
    FIND(pvalloc);
    find_mapping_calls();
    program.allocator = library_around((void*)next.malloc);
    program.shim = library_around(early_blocks);
    is_searching = false;
    STORE(is_found, true);
    return true;
}

static void free_early(void* block) {
    if (find_allocator()) next.free(block);
}

__attribute__((noinline)) static void free_watched(void* block) {
    if (is_early(block)) return;
    send_release(SEPIA_HEAP_FREE, block);
    next.free(block);
}

EXPORTED void free(void* block) {
    if (may_be_sampled(block)) return free_watched(block);
    next.free(block);
}

#define DEFINE_ALLOCATION(name, bytes, parameters, arguments)          \
    __attribute__((noinline)) static void* counted_##name parameters { \
        if (!find_allocator()) return allocate_early(bytes);           \
        const bool is_sampled = is_sample_due(bytes);                  \
        void* block = next.name arguments;                             \
        if (is_sampled) send_allocation(block, bytes);                 \
        return block;                                                  \
    }                                                                  \
    EXPORTED void* name parameters {                                   \
        if (runs_out(bytes)) return counted_##name arguments;          \
        return next.name arguments;                                    \
    }

// Where calloc's product overflows, the call fails, and no block is reported.
DEFINE_ALLOCATION(malloc, size, (size_t size), (size))
DEFINE_ALLOCATION(calloc, (count * size), (size_t count, size_t size), (count, size))
DEFINE_ALLOCATION(aligned_alloc, size, (size_t alignment, size_t size), (alignment, size))
DEFINE_ALLOCATION(memalign, size, (size_t alignment, size_t size), (alignment, size))
DEFINE_ALLOCATION(valloc, size, (size_t size), (size))
DEFINE_ALLOCATION(pvalloc, size, (size_t size), (size))

__attribute__((noinline)) static int counted_posix_memalign(void** block, size_t alignment, size_t size) {
    if (!find_allocator()) return ENOMEM;
    const bool is_sampled = is_sample_due(size);
    const int error = next.posix_memalign(block, alignment, size);
    if (is_sampled && error == 0) send_allocation(*block, size);
    return error;
}

EXPORTED int posix_memalign(void** block, size_t alignment, size_t size) {
    if (runs_out(size)) return counted_posix_memalign(block, alignment, size);
    return next.posix_memalign(block, alignment, size);
}

static void* move_early(const char* old, size_t size) {
    void* block = find_allocator() ? next.malloc(size) : allocate_early(size);
    const size_t room = old == NULL ? 0 : (size_t)(early_blocks + sizeof early_blocks - old);
    if (block != NULL) copy_bytes(block, old, size < room ? size : room);
    return block;
}

// To the profile it is a free, and then a new allocation.
__attribute__((noinline)) static void* counted_realloc(void* old, size_t size, bool has_run_out) {
    const bool has_allocator = find_allocator();
    const bool is_sampled = has_run_out && is_sample_due(size);
    if (!has_allocator || is_early(old)) return move_early(old, size);
    const bool was_sampled = send_release(SEPIA_HEAP_RESIZE, old);
    void* block = next.realloc(old, size);
    if (was_sampled && block == NULL && size != 0) undo_resize(old);
    if (is_sampled) send_allocation(block, size);
    return block;
}

EXPORTED void* realloc(void* old, size_t size) {
    if (runs_out(size)) return counted_realloc(old, size, true);
    if (may_be_sampled(old)) return counted_realloc(old, size, false);
    return next.realloc(old, size);
}
