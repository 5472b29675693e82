/* msr CPU STEP...: a step is ADDRESS to read or ADDRESS=VALUE to write, in hex. Prints a line for each. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
    char path[64];
    snprintf(path, sizeof path, "/dev/cpu/%s/msr", argc > 1 ? argv[1] : "");
    const int device = open(path, O_RDWR);
    if (device < 0) {
        perror(path);
        return 1;
    }
    for (int i = 2; i < argc; i++) {
        char* rest = NULL;
        const off_t address = strtol(argv[i], &rest, 16);
        uint64_t value = *rest ? strtoull(rest + 1, NULL, 16) : 0;
        if ((*rest ? pwrite(device, &value, 8, address) : pread(device, &value, 8, address)) != 8) {
            puts("fault");
        } else if (*rest) {
            puts("ok");
        } else {
            printf("%" PRIx64 "\n", value);
        }
    }
    return 0;
}
