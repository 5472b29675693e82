// Replaces the pages of `outer` and `inner` with anonymous memory, as loaders do to get huge pages, and runs
// them. Usage: moved_code copy|other CPU_SECONDS. With "other", the memory gets generated code in place of a
// copy. It prints a line after the move, and ends when its time is up and its input has ended.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { kPage = 4096 };

__attribute__((noipa, section("movable"), aligned(kPage))) long inner(long steps) {
    for (long step = 0; step < steps; ++step) __asm__ volatile("");
    return steps;
}

__attribute__((noipa, section("movable"))) long outer(long steps) {
    return inner(steps) + 1;
}

// Keeps all other code out of their page.
__attribute__((used, section("movable"), aligned(kPage))) static void next_page(void) {}

int main(int count, char** words) {
    // 1: dec %rdi; jnz 1b; ret
    static const unsigned char generated[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    static char contents[kPage];
    if (count != 3) return 2;
    const int is_copy = strcmp(words[1], "copy") == 0;
    void* page = (void*)inner;
    memcpy(contents, is_copy ? page : generated, is_copy ? kPage : sizeof generated);
    if (mmap(page, kPage, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) != page)
        return 1;
    memcpy(page, contents, kPage);
    if (mprotect(page, kPage, PROT_READ | PROT_EXEC) != 0) return 1;
    puts("moved");
    fflush(stdout);
    while ((double)clock() < strtod(words[2], NULL) * CLOCKS_PER_SEC) (is_copy ? outer : inner)(1000000);
    return getchar() == EOF ? 0 : 1;
}
