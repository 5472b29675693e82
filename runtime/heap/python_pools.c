// CPython serves objects of up to 512 bytes from pools of its own. Their arenas would be charged to whichever
// line happened to need a new one, so the shim wraps the two allocators that use them, as tracemalloc does.
#include "runtime/heap/shim.h"

// PyMemAllocatorEx, as of Python 3.5.
struct PythonAllocator {
    void* context;
    void* (*malloc)(void* context, size_t size);
    void* (*calloc)(void* context, size_t count, size_t size);
    void* (*realloc)(void* context, void* block, size_t size);
    void (*free)(void* context, void* block);
};

enum { DOMAIN_OF_BUFFERS = 1, DOMAIN_OF_OBJECTS = 2 };

// Null unless the program starts with CPython in it. The last came with 3.5.
#define PYTHON_CALL extern __attribute__((weak, visibility("default")))
PYTHON_CALL void PyMem_GetAllocator(int domain, struct PythonAllocator* allocator);
PYTHON_CALL void PyMem_SetAllocator(int domain, struct PythonAllocator* allocator);
PYTHON_CALL void* PyObject_Calloc(size_t count, size_t size);

static struct PythonAllocator wrapped[DOMAIN_OF_OBJECTS + 1];

static inline uint64_t enter_pools(void) {
    thread.is_in_python_allocator = true;
    return begin_outer_call();
}

static inline void* leave_pools(uint64_t countdown, void* block, uint64_t bytes) {
    thread.is_in_python_allocator = false;
    return end_outer_call(countdown, block, bytes);
}

static void* python_malloc(void* context, size_t size) {
    const struct PythonAllocator* next = context;
    const uint64_t countdown = enter_pools();
    return leave_pools(countdown, next->malloc(next->context, size), size);
}

static void* python_calloc(void* context, size_t count, size_t size) {
    const struct PythonAllocator* next = context;
    const uint64_t countdown = enter_pools();
    return leave_pools(countdown, next->calloc(next->context, count, size), count * size);
}

static void* python_realloc(void* context, void* old, size_t size) {
    const struct PythonAllocator* next = context;
    const bool was_sampled = may_be_sampled(old) && send_release(SEPIA_HEAP_RESIZE, old);
    const uint64_t countdown = enter_pools();
    void* block = next->realloc(next->context, old, size);
    if (was_sampled && block == NULL) undo_resize(old);
    return leave_pools(countdown, block, size);
}

static void python_free(void* context, void* block) {
    const struct PythonAllocator* next = context;
    if (may_be_sampled(block)) send_release(SEPIA_HEAP_FREE, block);
    next->free(next->context, block);
}

void watch_python_pools(void) {
    if (PyMem_GetAllocator == NULL || PyMem_SetAllocator == NULL || PyObject_Calloc == NULL) return;
    for (int domain = DOMAIN_OF_BUFFERS; domain <= DOMAIN_OF_OBJECTS; ++domain) {
        PyMem_GetAllocator(domain, &wrapped[domain]);
        PyMem_SetAllocator(domain, &(struct PythonAllocator){&wrapped[domain], python_malloc, python_calloc,
                                                             python_realloc, python_free});
    }
}
