// Looks like a Python 3.99, of which nothing can be known.
#include <time.h>

struct {
    char cookie[8];
    unsigned long version;
} _PyRuntime = {{'x', 'd', 'e', 'b', 'u', 'g', 'p', 'y'}, 0x036300f0};

int main(void) {
    ++_PyRuntime.version;
    while (clock() < CLOCKS_PER_SEC / 5) {
    }
    return 0;
}
