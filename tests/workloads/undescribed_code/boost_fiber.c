// Works in a fiber of Boost.Context, through the two C functions that all of that library is built on.
#include <stdlib.h>

#include "../burn.h"

struct Transfer {
    void* context;
    void* data;
};

void* make_fcontext(void* stack_top, size_t size, void (*entry)(struct Transfer));
struct Transfer jump_fcontext(void* context, void* data);

KEPT static void work(struct Transfer home) {
    burn(0.3);
    jump_fcontext(home.context, NULL);
    STAY();
}

int main(void) {
    const size_t size = 256 << 10;
    jump_fcontext(make_fcontext((char*)calloc(1, size) + size, size, work), NULL);
    return 0;
}
