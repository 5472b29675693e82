// Says what it does through sepia.h or, built with -DUSE_ITT, through Intel's library. Usage: annotated MODE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/burn.h"
#ifdef USE_ITT
#include "tests/region_workloads/as_itt.h"
#else
#include "runtime/sepia.h"
#endif

// Returns the CPU time that it really took.
KEPT static double inside(double seconds) {
    const double start = thread_seconds();
    FOR_CPU_SECONDS(seconds) SPIN(20000);
    return thread_seconds() - start;
}

KEPT static void outside(double seconds) {
    FOR_CPU_SECONDS(seconds) SPIN(20000);
}

static void task(const char* name, double seconds) {
    sepia_task_begin(name);
    inside(seconds);
    sepia_task_end();
}

// Prints the CPU time of its short regions. Their lengths vary, so as not to keep step with the sampling.
static void regions(void) {
    double total = 0;
    outside(0.05);
    for (int turn = 0; turn < 600; ++turn) {
        sepia_resume();
        total += inside(0.0005 + turn % 11 * 0.0001);
        sepia_pause();
        outside(0.0002 + turn % 7 * 0.0001);
    }
    printf("%f\n", total);
}

static void* worker(void* unused) {
    sepia_name_thread("a worker with a name of over 15 bytes");
    task("side", 0.1);
    return unused;
}

static void tasks(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    for (int turn = 0; turn < 4; ++turn) {
        sepia_frame_begin("turn");
        sepia_task_begin("outer");
        inside(0.025);
        task("inner", 0.05);
        sepia_task_end();
        sepia_frame_end("turn");
    }
    sepia_task_end();  // One too many.
    outside(0.1);
    pthread_join(thread, NULL);
}

static void children(const char* program) {
    task("parent", 0.1);
    if (fork() == 0) {
        task("forked", 0.1);
        sepia_task_begin("cut short");
        execl(program, program, "execed", NULL);
    }
    wait(NULL);
}

// Two functions in turn at one address: `dec %rdi; jnz .-3; ret`.
static void generated(void) {
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    sepia_name_code("first tier", code, sizeof loop);
    FOR_CPU_SECONDS(0.1)((void (*)(long))code)(1000000);
    sepia_name_code("second tier", code, sizeof loop);
    FOR_CPU_SECONDS(0.2)((void (*)(long))code)(1000000);
}

// Once its input ends, says far more than the collector's buffer holds.
static void flood(void) {
    puts("ready");
    fflush(stdout);
    getchar();
    for (int turn = 0; turn < 400000; ++turn) {
        sepia_task_begin("flood");
        sepia_task_end();
    }
    sepia_pause();
    sepia_resume();
    puts("done");
}

int main(int count, char** arguments) {
    const char* mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "regions") == 0) regions();
    if (strcmp(mode, "tasks") == 0) tasks();
    if (strcmp(mode, "children") == 0) children(arguments[0]);
    if (strcmp(mode, "generated") == 0) generated();
    if (strcmp(mode, "flood") == 0) flood();
    if (strcmp(mode, "execed") == 0) {
        task("execed", 0.1);
        outside(0.1);
    }
    if (strcmp(mode, "phase") == 0) {
        outside(0.1);
        sepia_resume();
        inside(0.1);
        sepia_pause();
        outside(0.1);
    }
    if (strcmp(mode, "detach") == 0) {
        inside(0.1);
        sepia_detach();
        sepia_resume();
        outside(0.1);
        return 7;
    }
    return 0;
}
