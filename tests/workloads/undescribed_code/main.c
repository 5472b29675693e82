// Reaches its work in ways that unwind tables do not describe. Usage: PROGRAM CASE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "../burn.h"

#define SECONDS 0.3

void pushes(long rounds);
void realigns(long rounds);
void keeps_rax(long rounds);

KEPT static void call_routine(void (*routine)(long)) {
    __asm__ volatile("" ::"r"(__builtin_frame_address(0)));  // So it is lost unless rbp is restored.
    FOR_CPU_SECONDS(SECONDS) routine(1000000);
}

KEPT static void work(void) {
    burn(SECONDS);
    STAY();
}

KEPT static void* in_thread(void* unused) {
    work();
    return unused;
}

KEPT static void handler(int number) {
    (void)number;
    work();
    STAY();
}

typedef void Stub(void (*)(void));

KEPT static void jump_to(Stub* stub) {
    stub(work);
}

// What a JIT makes: the first sets a frame pointer, and the second, like Java's code, only saves it.
// push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
static const unsigned char framed[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
// push %rbp; sub $16,%rsp; call *%rdi; add $16,%rsp; pop %rbp; ret
static const unsigned char unframed[] = {0x55, 0x48, 0x83, 0xec, 16,   0xff, 0xd7,
                                         0x48, 0x83, 0xc4, 16,   0x5d, 0xc3};

KEPT static void call_stub(const unsigned char* code, size_t size) {
    __asm__ volatile("" ::"r"(__builtin_frame_address(0)));
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    jump_to((Stub*)memcpy(page, code, size));
    STAY();
}

#ifdef __GLIBC__
KEPT static void run_fiber(void) {
    static ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack.ss_size = 256 << 10;
    fiber.uc_stack.ss_sp = calloc(1, fiber.uc_stack.ss_size);
    fiber.uc_link = &home;
    makecontext(&fiber, work, 0);
    swapcontext(&home, &fiber);
}
#endif

int main(int argc, char** argv) {
    const char* name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "pushes") == 0) call_routine(pushes);
    if (strcmp(name, "realigns") == 0) call_routine(realigns);
    if (strcmp(name, "keeps_rax") == 0) call_routine(keeps_rax);
    if (strcmp(name, "framed") == 0) call_stub(framed, sizeof framed);
    if (strcmp(name, "unframed") == 0) call_stub(unframed, sizeof unframed);
    if (strcmp(name, "signal") == 0) {
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
    }
    if (strcmp(name, "thread") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    }
#ifdef __GLIBC__
    if (strcmp(name, "fiber") == 0) run_fiber();
#endif
    return 0;
}
