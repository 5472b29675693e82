// A program with its own malloc, which takes 8 MiB at a time from mmap and never frees.
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

enum { CHUNK = 8 << 20 };

static char* next_block;
static size_t room;

__attribute__((noinline)) void* malloc(size_t size) {
    size = (size + 15) & ~(size_t)15;
    if (size > room) {
        next_block = mmap(NULL, room = CHUNK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    room -= size;
    return (next_block += size) - size;
}

void free(void* block) {
    (void)block;
}
void* calloc(size_t count, size_t size) {
    return malloc(count * size);
}
void* realloc(void* old, size_t size) {
    return old == NULL ? malloc(size) : memmove(malloc(size), old, size);
}

int main(void) {
    for (int block = 0; block < 20; ++block) *(volatile char*)malloc(1 << 20) = 1;
    return 0;
}
