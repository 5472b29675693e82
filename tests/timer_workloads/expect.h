// Ends a workload, with a message, where it finds that it was disturbed.
#pragma once

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition)
static inline void expect(int holds, const char* condition) {
    if (holds) return;
    fprintf(stderr, "%s: not so: %s (%s)\n", program_invocation_short_name, condition, strerror(errno));
    _exit(1);
}
