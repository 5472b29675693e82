// A program's own tool for LLVM's runtime.
#include <stdio.h>

static int initialize(void) {
    return puts("the tool runs") >= 0;
}

static void finalize(void) {}

void* ompt_start_tool(void) {
    static void* tool[] = {initialize, finalize, NULL};
    return tool;
}
