// What a preloaded shim needs to stand in front of another library's functions.
#pragma once

#include <dlfcn.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

// The function that the shim stands in front of.
#define NEXT(name)      \
    static void* known; \
    __typeof__(name)* next = (__typeof__(name)*)find_next(&known, #name)

static inline void* find_next(void** known, const char* name) {
    void* function = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (function == NULL) __atomic_store_n(known, function = dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
    return function;
}
