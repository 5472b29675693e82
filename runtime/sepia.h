/* Lets a C or C++ program tell Sepia what to collect, and what it is doing. There is nothing to link. Unless
 * the program runs under `collect`, a call costs a load and a branch; with SEPIA_DISABLE defined, or off
 * x86-64 Linux, nothing. Names are copied, up to 1,024 bytes. Any thread may make any call.
 *
 * SPDX-License-Identifier: MIT */
#ifndef SEPIA_H
#define SEPIA_H

#include <stddef.h>

enum {
    SEPIA_CALL_PAUSE,
    SEPIA_CALL_RESUME,
    SEPIA_CALL_DETACH,
    SEPIA_CALL_TASK_BEGIN,
    SEPIA_CALL_TASK_END,
    SEPIA_CALL_FRAME_BEGIN,
    SEPIA_CALL_FRAME_END,
    SEPIA_CALL_NAME_THREAD,
    SEPIA_CALL_MARK,
    SEPIA_CALL_NAME_CODE
};

#if defined(__linux__) && defined(__x86_64__) && defined(__GNUC__) && !defined(SEPIA_DISABLE)

#include <dlfcn.h>
#include <errno.h>

/* Weak, so that a program links without them. It then does nothing. */
static __typeof__(dlsym) sepia_dlsym_ __attribute__((weakref("dlsym")));
static char* sepia_getenv_(const char*) __attribute__((weakref("secure_getenv")));

typedef void sepia_receiver_(int, const char*, const void*, size_t);

/* dlopen is looked up by name, which fails in a static program, where loading a library is unsafe. */
__attribute__((cold, noinline, unused)) static sepia_receiver_* sepia_find_receiver_(void) {
    const int saved_errno = errno;
    const char* path = sepia_getenv_ && sepia_dlsym_ ? sepia_getenv_("SEPIA_LIBRARY") : NULL;
    void* symbol = path ? sepia_dlsym_(NULL, "dlopen") : NULL;
    void* (*load)(const char*, int);
    void* library;
    sepia_receiver_* receiver;
    __builtin_memcpy(&load, &symbol, sizeof symbol);
    library = load ? load(path, RTLD_NOW) : NULL;
    symbol = library ? sepia_dlsym_(library, "sepia_annotate") : NULL;
    __builtin_memcpy(&receiver, &symbol, sizeof symbol);
    errno = saved_errno;
    return receiver;
}

static inline void sepia_call_(int call, const char* name, const void* start, size_t size) {
    enum { unknown, absent, present };
    static int state;
    static sepia_receiver_* receiver;
    const int seen = __atomic_load_n(&state, __ATOMIC_ACQUIRE);
    sepia_receiver_* found;
    if (__builtin_expect(seen == absent, 1)) return;
    found = seen == present ? __atomic_load_n(&receiver, __ATOMIC_RELAXED) : sepia_find_receiver_();
    if (seen == unknown) {
        __atomic_store_n(&receiver, found, __ATOMIC_RELAXED);
        __atomic_store_n(&state, found ? present : absent, __ATOMIC_RELEASE);
    }
    if (found) found(call, name, start, size);
}

#else

static inline void sepia_call_(int call, const char* name, const void* start, size_t size) {
    (void)call, (void)name, (void)start, (void)size;
}

#endif

/* These three act on the whole collection: every thread and process. After a detach, nothing resumes it. */
static inline void sepia_pause(void) {
    sepia_call_(SEPIA_CALL_PAUSE, NULL, NULL, 0);
}

static inline void sepia_resume(void) {
    sepia_call_(SEPIA_CALL_RESUME, NULL, NULL, 0);
}

static inline void sepia_detach(void) {
    sepia_call_(SEPIA_CALL_DETACH, NULL, NULL, 0);
}

/* A task labels its thread's samples. Tasks nest, and the end is of the latest. */
static inline void sepia_task_begin(const char* name) {
    sepia_call_(SEPIA_CALL_TASK_BEGIN, name, NULL, 0);
}

static inline void sepia_task_end(void) {
    sepia_call_(SEPIA_CALL_TASK_END, NULL, NULL, 0);
}

/* A frame is one turn of a loop, which is counted and timed. Another thread may end it. */
static inline void sepia_frame_begin(const char* name) {
    sepia_call_(SEPIA_CALL_FRAME_BEGIN, name, NULL, 0);
}

static inline void sepia_frame_end(const char* name) {
    sepia_call_(SEPIA_CALL_FRAME_END, name, NULL, 0);
}

static inline void sepia_name_thread(const char* name) {
    sepia_call_(SEPIA_CALL_NAME_THREAD, name, NULL, 0);
}

/* Records this moment. */
static inline void sepia_mark(const char* name) {
    sepia_call_(SEPIA_CALL_MARK, name, NULL, 0);
}

/* Names generated code. Call it before the code runs. */
static inline void sepia_name_code(const char* name, const void* start, size_t size) {
    sepia_call_(SEPIA_CALL_NAME_CODE, name, start, size);
}

#endif
