// heap SCENE [ARGUMENT]: allocates known amounts in functions with known names.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

static const size_t MIB = 1 << 20;
static void* volatile kept;

static void say(const char* line) {
    if (write(STDOUT_FILENO, line, strlen(line)) < 0) exit(1);
}

// Until a file of that name exists.
static void await(const char* path) {
    while (access(path, F_OK) != 0) usleep(2000);
}

SITE void churn(size_t blocks) {
    for (size_t index = 0; index < blocks; ++index) free(kept = malloc(1000));
}

#define DEFINE_HOLDER(name)                                  \
    SITE void name(size_t bytes, size_t block) {             \
        for (size_t held = 0; held < bytes; held += block) { \
            kept = malloc(block);                            \
            churn(1);                                        \
        }                                                    \
        __asm__ volatile("# " #name);                        \
    }
DEFINE_HOLDER(sixty)
DEFINE_HOLDER(thirty)
DEFINE_HOLDER(ten)

// Of `mebibytes` in all, in blocks of `block` bytes.
static void shares(size_t mebibytes, size_t block) {
    sixty(mebibytes * MIB / 10 * 6, block);
    churn(mebibytes * 200);
    thirty(mebibytes * MIB / 10 * 3, block);
    ten(mebibytes * MIB / 10, block);
}

SITE void* by_malloc(void) {
    return malloc(1 * MIB);
}
SITE void* by_calloc(void) {
    return calloc(2, MIB);
}
SITE void* by_realloc(void* old) {
    return realloc(old, 3 * MIB);
}
SITE void* by_reallocarray(void) {
    return reallocarray(NULL, 4, MIB);
}
SITE void* by_aligned_alloc(void) {
    return aligned_alloc(64, 5 * MIB);
}
SITE void* by_memalign(void) {
    return memalign(4096, 6 * MIB);
}
SITE void* by_valloc(void) {
    return valloc(7 * MIB);
}
SITE void* by_posix_memalign(void) {
    void* block = NULL;
    return posix_memalign(&block, 256, 8 * MIB) == 0 ? block : NULL;
}
SITE void* by_strdup(void) {
    return strdup("123456789");
}
SITE void* given_back(void) {
    return malloc(100 * MIB);
}
SITE void* not_resized(void) {
    return malloc(9 * MIB);
}

static void family(void) {
    kept = by_malloc();
    kept = by_calloc();
    kept = by_realloc(by_malloc());
    kept = by_reallocarray();
    kept = by_aligned_alloc();
    kept = by_memalign();
    kept = by_valloc();
    kept = by_posix_memalign();
    kept = by_strdup();
    free(given_back());
    volatile size_t too_much = SIZE_MAX / 4;
    if (realloc(not_resized(), too_much) != NULL || malloc(too_much) != NULL) exit(1);
}

static char* map(size_t bytes, int protection) {
    return mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
#define DEFINE_MAPPER(name, mebibytes, protection)                                          \
    SITE char* name(void) {                                                                 \
        return mmap(NULL, (mebibytes)*MIB, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
    }
DEFINE_MAPPER(maps_ten, 10, PROT_WRITE)
DEFINE_MAPPER(maps_two, 2, PROT_WRITE)
SITE void* remaps_to_five(void* old) {
    return mremap(old, 2 * MIB, 5 * MIB, MREMAP_MAYMOVE);
}
SITE int commits_three(char* reserved) {
    return mprotect(reserved + MIB, 3 * MIB, PROT_READ | PROT_WRITE);
}
SITE void* breaks_four(void) {
    return sbrk((intptr_t)(4 * MIB));
}

static void mapped(void) {
    free(given_back());
    munmap(maps_ten() + 2 * MIB, 3 * MIB);
    kept = remaps_to_five(maps_two());
    char* reserved = map(1000 * MIB, PROT_NONE);
    commits_three(reserved);
    commits_three(reserved);
    kept = breaks_four();
    kept = sbrk(-(intptr_t)MIB);
}

SITE int commits_hundred(char* reserved) {
    return mprotect(reserved, 100 * MIB, PROT_READ | PROT_WRITE);
}

// It also protects a file's pages, and some that were never reserved.
static void decommits(void) {
    char* file = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
    char* plain = maps_ten();
    if (mprotect(file, MIB, PROT_NONE) != 0 || mprotect(file, MIB, PROT_WRITE) != 0) exit(1);
    if (mprotect(plain, 10 * MIB, PROT_NONE) != 0 || commits_three(plain) != 0) exit(1);
    char* reserved = map(1000 * MIB, PROT_NONE);
    for (char* piece = reserved; piece < reserved + 1000 * MIB; piece += 100 * MIB) {
        if (commits_hundred(piece) != 0 || madvise(piece, 100 * MIB, MADV_DONTNEED) != 0 ||
            mprotect(piece, 100 * MIB, PROT_NONE) != 0)
            exit(1);
    }
}

// For the benchmark: prints the CPU time that it takes to allocate and free, below 8 KiB of stack.
static void time_calls(size_t calls, size_t bytes) {
    volatile char frames[8192];
    (void)frames;
    void* blocks[64] = {0};
    const clock_t start = clock();
    for (size_t call = 0; call < calls; ++call) {
        frames[call * 64 % 2048] = (char)call;
        free(blocks[call % 64]);
        blocks[call % 64] = malloc(bytes);
    }
    printf("%.3f\n", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)calls);
}

SITE void leaks_steadily(void) {
    kept = malloc(MIB);
}

// Each of the phases lasts until the test lets it go on.
static void phases(void) {
    void* block = given_back();
    memset(block, 1, 40 * MIB);
    say("holding\n");
    await("go");
    free(block);
    kept = by_calloc();
    say("released\n");
    await("end");
}

static void grows(void) {
    kept = given_back();
    for (int round = 0; round < 60; ++round) {
        leaks_steadily();
        churn(100);
        usleep(10000);
    }
}

static void* free_it(void* block) {
    free(block);
    return by_calloc();
}

// Each child holds 100 MiB by itself, and frees a block that stays its parent's.
static void children(void) {
    void* own = by_malloc();
    for (int child = 0; child < 5; ++child) {
        if (fork() == 0) {
            free(own);
            kept = given_back();
            _exit(0);
        }
        wait(NULL);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, free_it, by_valloc());
    pthread_join(thread, NULL);
}

int main(int count, char** arguments) {
    const char* scene = count > 1 ? arguments[1] : "";
    const size_t number = count > 2 ? strtoul(arguments[2], NULL, 10) : 0;
    if (strcmp(scene, "shares") == 0 && count == 4) {
        shares(number, strtoul(arguments[3], NULL, 10));
    } else if (strcmp(scene, "calls") == 0 && count == 4) {
        time_calls(number, strtoul(arguments[3], NULL, 10));
    } else if (strcmp(scene, "family") == 0) {
        family();
    } else if (strcmp(scene, "mapped") == 0) {
        mapped();
    } else if (strcmp(scene, "decommits") == 0) {
        decommits();
    } else if (strcmp(scene, "shell") == 0 && count == 4) {
        setenv("LD_PRELOAD", "libm.so.6", 1);
        return (strcmp(arguments[2], "popen") == 0 ? pclose(popen(arguments[3], "w"))
                                                   : system(arguments[3])) != 0;
    } else if (strcmp(scene, "phases") == 0) {
        phases();
    } else if (strcmp(scene, "grows") == 0) {
        grows();
    } else if (strcmp(scene, "children") == 0) {
        children();
    } else if (strcmp(scene, "killed") == 0) {
        kept = given_back();
        raise(SIGKILL);
    } else if (strcmp(scene, "churns") == 0) {
        kept = by_malloc();
        say("ready\n");
        await("go");
        churn(number);
        say("done\n");
    } else {
        return 2;
    }
    return 0;
}
