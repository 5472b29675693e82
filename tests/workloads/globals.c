/* Touches a known number of pages of two global variables and of the heap, each from its own function. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { PAGE = 4096 };

_Alignas(PAGE) volatile char large_table[300 * PAGE];
static _Alignas(PAGE) volatile char small_table[100 * PAGE];

__attribute__((always_inline)) static inline void touch(volatile char* memory, size_t pages) {
    for (size_t page = 0; page < pages; page++) memory[page * PAGE] = 1;
}

__attribute__((noinline)) void fill_large(void) {
    touch(large_table, 300);
}

__attribute__((noinline)) void fill_small(void) {
    touch(small_table, 100);
}

__attribute__((noinline)) void fill_heap(void) {
    touch(mmap(NULL, 200 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 200);
}

int main(void) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    fill_large();
    fill_small();
    fill_heap();
    return 0;
}
