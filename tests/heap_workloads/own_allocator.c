// A program with its own malloc, which takes 8 MiB at a time from mmap and never frees.
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK = 8 << 20 };

static char* next_block;
static size_t room;

// Each other call that an allocator may make. They leave nothing mapped.
static void try_other_calls(void) {
    char* end = sbrk(4096);
    if (end == (void*)-1 || brk(end) != 0 || sbrk(0) != end) _exit(1);
    void* pages = mremap(mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192, 4096, 0);
    if (mprotect(pages, 4096, PROT_READ) != 0 || munmap(pages, 4096) != 0) _exit(1);
}

__attribute__((noinline)) void* malloc(size_t size) {
    size = (size + 15) & ~(size_t)15;
    if (size > room) {
        try_other_calls();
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
