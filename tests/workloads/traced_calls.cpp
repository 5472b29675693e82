// Calls of every kind, in known numbers, for tests of processor traces. With an argument, it first stops at a
// breakpoint, from which a tracer can step it.
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdlib>

#ifdef __clang__
#define APART extern "C" __attribute__((noinline))
#else
#define APART extern "C" __attribute__((noipa))
#endif

namespace {
volatile int sink;
std::jmp_buf back;
}  // namespace

APART void leaf(int number) {
    sink = number;
}

APART int fibonacci(int number) {
    const int sum = number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2);
    sink = sum;
    return sum;
}

APART void jumped_to(int number) {
    sink = number + 1;
}

APART void jumps(int number) {
    jumped_to(number * 3);
}

APART void pointed_to(int number) {
    sink = number + 2;
}

APART int in_order(const void* one, const void* other) {
    return *static_cast<const int*>(one) - *static_cast<const int*>(other);
}

APART void stage(int number) {
    for (int round = 0; round < 5; ++round) leaf(number);
    int pair[] = {number, 3};
    void (*volatile sort)(void*, size_t, size_t, int (*)(const void*, const void*)) = std::qsort;
    sort(pair, 2, sizeof(int), in_order);
    sink = pair[0];
}

APART void leaps() {
    std::longjmp(back, 1);
}

APART void throws() {
    throw 1;
}

APART void passes_on(void (*callee)()) {
    callee();
    sink = 0;
}

APART void handler(int number) {
    leaf(number);
    sink = 0;
}

APART void afterwards() {
    sink = 4;
}

APART void work() {
    for (int round = 0; round < 20; ++round) stage(round);
    fibonacci(10);
    for (int round = 0; round < 30; ++round) jumps(round);
    void (*volatile pointer)(int) = pointed_to;
    for (int round = 0; round < 40; ++round) pointer(round);
    if (setjmp(back) == 0) passes_on(leaps);
    afterwards();
    try {
        passes_on(throws);
    } catch (int) {
        sink = 0;
    }
    afterwards();
    ::kill(::getpid(), SIGUSR1);
    afterwards();
    sink = 0;
}

int main(int count, char** /*arguments*/) {
    std::signal(SIGUSR1, handler);
    if (count > 1) std::raise(SIGTRAP);
    work();
    ::_exit(0);
}
