// Runs generated code named jit_a for 75% of 0.8 s of CPU time, then jit_b at the same address. Prints its
// pid. Usage: reused_address map|dump prompt|at-exit|second-at-exit, which says how and when the names are
// written.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static FILE* open_names(int is_dump) {
    char path[64];
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    FILE* file = fopen(path, "w+");
    if (file == NULL || !is_dump) return file;
    const uint32_t header[10] = {0x4A695444, 1, sizeof header, 62, 0, (uint32_t)getpid()};
    fwrite(header, sizeof header, 1, file);
    fflush(file);
    return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) != MAP_FAILED ? file : NULL;
}

static void write_load(FILE* file, const void* page, const char* name) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t size = 7 * sizeof(uint64_t) + strlen(name) + 1 + sizeof code;
    const uint64_t fields[7] = {
        size << 32, (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec), 0, (uintptr_t)page, (uintptr_t)page,
        sizeof code};
    fwrite(fields, sizeof fields, 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, sizeof code, 1, file);
}

int main(int count, char** words) {
    if (count != 3) return 2;
    const int is_dump = strcmp(words[1], "dump") == 0;
    FILE* names = open_names(is_dump);
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (names == NULL || page == MAP_FAILED) return 1;
    for (int turn = 0; turn < 2; ++turn) {
        const char* name = turn == 0 ? "jit_a" : "jit_b";
        memcpy(page, code, sizeof code);
        if (is_dump) {
            write_load(names, page, name);
        } else {
            fprintf(names, "%lx %zx %s\n", (unsigned long)page, sizeof code, name);
        }
        if (strcmp(words[2], "prompt") == 0 || (turn == 0 && strcmp(words[2], "second-at-exit") == 0))
            fflush(names);
        const clock_t end = clock() + (turn == 0 ? 6 : 2) * CLOCKS_PER_SEC / 10;
        while (clock() < end) ((void (*)(long))page)(1000000);
    }
    printf("%d\n", getpid());
    return 0;
}
