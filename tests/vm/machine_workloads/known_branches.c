/* Takes 4 million branches of known shares, with a system call after every 200. */
#include "known_branches.h"

#include <unistd.h>

int main(void) {
    for (int i = 0; i < 20000; i++) {
        take_known_branches(50);
        getppid();
    }
    return 0;
}
