#include "runtime/python/in_target.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/uio.h>

#include "runtime/python/walker.h"
#include "runtime/transport/system.h"

enum { MARKS = 2048, HINTS = 509, CHECKED_PAGES = 64, LEAST_RUNTIME_BYTES = 162 << 10 };

struct Host {
    char* next_item;
    long tid;
    uint64_t readable_pages[CHECKED_PAGES];  // The last byte of each, as found in this walk.
};

static uint64_t program_headers;
static uint64_t image;
static const char* is_single_threaded;  // Null before glibc 2.32.
static union SepiaPythonProcess known_process;
static __u64 marks[MARKS];
static __u64 hints[HINTS];

static struct Host* host_of(const struct SepiaPythonWalk* walk) {
    return (struct Host*)walk->host;
}

// The kernel reads the mask before it finds the request invalid.
static bool is_page_readable(struct Host* host, uint64_t address) {
    const uint64_t last = address | (PYTHON_PAGE - 1);
    uint64_t* known = &host->readable_pages[address / PYTHON_PAGE % CHECKED_PAGES];
    if (*known != last && SYSTEM(rt_sigprocmask, -1, last - 7, NULL, sizeof(uint64_t)) != -EINVAL)
        return false;
    *known = last;
    return true;
}

// The kernel's copy takes ten times as long. From 3.11, the first interpreter and thread lie in _PyRuntime.
static bool stays_mapped(const struct SepiaPythonWalk* walk, uint64_t address) {
    if (walk->step >= PYTHON_READ_CFRAME || (is_single_threaded != NULL && *is_single_threaded != 0))
        return true;
    return walk->step >= PYTHON_FOUND && walk->process.is.version >= 11 &&
           address - walk->process.is.runtime < LEAST_RUNTIME_BYTES;
}

// Another thread may unmap a library or its own state at any moment, so those the kernel copies, if it may.
PYTHON_INLINE int python_read(struct SepiaPythonWalk* walk, void* to, __u64 address, __u64 bytes) {
    struct Host* host = host_of(walk);
    if (bytes == 0) return 1;
    if (!stays_mapped(walk, address)) {
        const struct iovec local = {to, bytes};
        const struct iovec remote = {(void*)address, bytes};
        if (host->tid == 0) host->tid = SYSTEM(gettid, 0);
        const long count = SYSTEM(process_vm_readv, host->tid, &local, 1, &remote, 1, 0);
        if (count >= 0 || count == -EFAULT) return count == (long)bytes;
    }
    if (!is_page_readable(host, address) || !is_page_readable(host, address + bytes - 1)) return 0;
    copy_bytes(to, (const void*)address, bytes);
    return 1;
}

PYTHON_INLINE __u64 python_program_headers(struct SepiaPythonWalk* walk) {
    (void)walk;
    return program_headers;
}

PYTHON_INLINE int python_is_sampled_thread(struct SepiaPythonWalk* walk, __u64 pthread) {
    (void)walk;
    return pthread == own_thread_pointer();
}

PYTHON_INLINE union SepiaPythonProcess* python_place_of_image(struct SepiaPythonWalk* walk) {
    (void)walk;
    return &known_process;
}

PYTHON_INLINE __u64* python_place_of_id(struct SepiaPythonWalk* walk) {
    return &marks[walk->id % MARKS];
}

PYTHON_INLINE __u64* python_place_of_thread(struct SepiaPythonWalk* walk) {
    (void)walk;
    return &hints[own_thread_pointer() % HINTS];
}

PYTHON_INLINE struct SepiaPythonItem* python_next_item(struct SepiaPythonWalk* walk, __u64 bytes) {
    (void)bytes;
    return (struct SepiaPythonItem*)host_of(walk)->next_item;
}

PYTHON_INLINE void python_keep_item(struct SepiaPythonWalk* walk, __u64 bytes) {
    host_of(walk)->next_item += bytes;
}

// With no place for items, it stops at the first. Returns their size, or else whether there was one.
static uint32_t walk_into(void* into, uint64_t now) {
    struct Host host;
    struct SepiaPythonWalk walk;
    clear_bytes(&host, sizeof host);
    clear_bytes(&walk, sizeof walk);
    host.next_item = into;
    walk.host = (uint64_t)&host;
    walk.image = image;
    walk.now = now;
    walk.room = SEPIA_PYTHON_MOST_BYTES;
    walk.step = PYTHON_RECALL;
    for (int steps = 0; steps < PYTHON_MOST_STEPS && walk.step != PYTHON_DONE; ++steps) {
        if (into == NULL && walk.step == PYTHON_FOUND) return 1;
        walk.step = python_next_step(&walk);
    }
    return SEPIA_PYTHON_MOST_BYTES - walk.room;
}

void sepia_prepare_python(void) {
    is_single_threaded = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    program_headers = getauxval(AT_PHDR);
    image = python_mix(python_mix(program_headers, getauxval(AT_RANDOM)), getauxval(AT_BASE)) | 1;
}

bool sepia_has_python(uint64_t now) {
    return walk_into(NULL, now) != 0;
}

uint32_t sepia_read_python(void* into, uint64_t now) {
    return walk_into(into, now);
}
