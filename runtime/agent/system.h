// System calls without libc: they leave errno alone, are no cancellation points, and cannot be interposed.
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

// Returns the negated error number on failure.
static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SYSTEM_PADDED(name, a, b, c, d, e, f, ...) \
    system_call(name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM(name, ...) SYSTEM_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)

enum { NANOSECONDS_PER_SECOND = 1000000000 };

static inline uint64_t read_clock(clockid_t clock) {
    struct timespec time = {0, 0};
    SYSTEM(clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

// Upwards, so it may move bytes towards the start of their own buffer.
static inline void copy_bytes(void* to, const void* from, uint64_t count) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

// The number that ends a link such as /proc/thread-self, or 0.
static inline uint32_t id_from_link(const char* path) {
    char target[32] = {0};
    const long length = SYSTEM(readlink, path, target, sizeof target);
    uint32_t id = 0;
    for (long index = 0; index < length; ++index) {
        const uint32_t digit = (uint32_t)(target[index] - '0');
        id = digit <= 9 ? id * 10 + digit : 0;
    }
    return id;
}
