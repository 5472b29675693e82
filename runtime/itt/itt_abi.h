// The layouts that Intel's libittnotify.a shares with the library that it loads, as far as we touch them.
// tests/region_workloads/itt_layouts.c checks those that Intel's installed headers show.
#pragma once

#include <pthread.h>
#include <stdint.h>

// Domains and string handles. The client reads a domain's `is_enabled` before each call, and may clear it.
struct IttDomain {
    int is_enabled;
    const char* name;
    void* unused[4];
};

struct IttString {
    const char* text;
    void* unused[4];
};

struct IttId {
    uint64_t words[3];
};

// The client calls through `*slot`. A null name ends its table.
struct IttFunction {
    const char* name;
    void** slot;
    void* loader;
    void* when_absent;
    int group;
};

struct IttClient {
    char magic[8];
    long versions_and_flags[6];
    pthread_mutex_t mutex;
    void* library;
    void* error_handler;
    void* library_path;
    struct IttFunction* functions;
};

// How the JIT API's events of loading begin.
struct IttMethod {
    unsigned id;
    const char* name;
    const void* start;
    unsigned size;
};

enum {
    ITT_SCOPE_HOST = 1,
    ITT_JIT_SAMPLING = 1,
    ITT_JIT_SHUTDOWN = 2,
    ITT_JIT_LOAD = 13,
    ITT_JIT_UPDATE = 15,
    ITT_JIT_LOAD_V2 = 21,
    ITT_JIT_LOAD_V3 = 22,
};

#define ITT_NO_TIME UINT64_MAX
