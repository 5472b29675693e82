// Runs generated code, which has no unwind tables, and names it in a perf map.
// Usage: undescribed framed|frameless. Prints the map's path.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const unsigned char framed[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
// 1: dec %rdi; jnz 1b; ret
static const unsigned char frameless[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};

KEPT static void call_generated(void (*generated)(long)) {
    FOR_CPU_SECONDS(0.3) generated(2000000);
}

// Its frame pointer is what the frameless code would wrongly be unwound by.
KEPT static void keep_frame(void (*generated)(long)) {
    __asm__ volatile("" ::"r"(__builtin_frame_address(0)));
    call_generated(generated);
    STAY();
}

int main(int argc, char** argv) {
    const int has_frame = argc > 1 && strcmp(argv[1], "framed") == 0;
    const size_t size = has_frame ? sizeof framed : sizeof frameless;
    void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, has_frame ? framed : frameless, size);
    if (mprotect(code, 4096, PROT_READ | PROT_EXEC) != 0) return 1;

    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    if (map == NULL) return 1;
    fprintf(map, "%lx %zx generated code\n", (unsigned long)code, size);
    fclose(map);
    puts(path);

    keep_frame((void (*)(long))code);
    return 0;
}
