// Uses each kind of construct that the shim stands in front of, and prints what they compute.
#include <omp.h>
#include <stdio.h>

enum { COUNT = 1000 };

static long cells[COUNT];

static void show(const char* name, long value) {
    for (int index = 0; index < COUNT; ++index) value += cells[index] * (index + 1);
    printf("%s %ld\n", name, value);
}

#define LOOP(directive)                                                                      \
    _Pragma(directive) for (int index = 3; index < COUNT; index += 7) cells[index] += index; \
    show(directive, 0)

static long fibonacci(int number) {
    if (number < 2) return number;
    long one = 0, other = 0;
#pragma omp task shared(one)
    one = fibonacci(number - 1);
    other = fibonacci(number - 2);
#pragma omp taskwait
    return one + other;
}

// Deeper than the shim keeps waits, and below, regions.
static long chain(int depth) {
    long below = 0;
#pragma omp task shared(below)
    below = depth == 0 ? 0 : chain(depth - 1);
#pragma omp taskwait
    return below + depth;
}

static long nest(int depth) {
    long sum = 0;
#pragma omp parallel num_threads(depth > 10 ? 2 : 1) reduction(+ : sum)
    {
        sum += depth == 0 ? 1 : nest(depth - 1);
#pragma omp barrier
    }
    return sum;
}

static void loops(void) {
    LOOP("omp parallel for schedule(static, 3)");
    LOOP("omp parallel for schedule(dynamic, 5)");
    LOOP("omp parallel for schedule(monotonic: dynamic, 5)");
    LOOP("omp parallel for schedule(guided, 2)");
    LOOP("omp parallel for schedule(monotonic: guided, 2)");
    LOOP("omp parallel for schedule(runtime)");
    LOOP("omp parallel for schedule(monotonic: runtime)");
    LOOP("omp parallel for schedule(nonmonotonic: runtime)");
#pragma omp parallel sections
    {
        cells[0] += 5;
#pragma omp section
        cells[1] += 7;
    }
    long hash = 0;
#pragma omp parallel for ordered schedule(dynamic)
    for (int index = 0; index < 20; ++index) {
#pragma omp ordered
        hash = hash * 3 + index;
    }
    show("ordered", hash);
}

static void locks(void) {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    long sum = 0, named = 0;
    long double wide = 0;
#pragma omp parallel
    {
        int copied = 0;
#pragma omp single copyprivate(copied)
        copied = 17;
        omp_set_nest_lock(&lock);
        omp_set_nest_lock(&lock);
        sum += copied + omp_test_nest_lock(&lock);
        for (int held = 0; held < 3; ++held) omp_unset_nest_lock(&lock);
#pragma omp critical(name)
        ++named;
#ifndef __clang__  // It would call libatomic.
#pragma omp atomic
        wide += 2;
#endif
    }
    show("locks", sum + 1000 * named + 100000 * (long)wide);
}

static void tasks(void) {
    long sum = 0;
#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 11;
    }
#pragma omp parallel
#pragma omp single
    {
        sum += fibonacci(12) + chain(100);
#pragma omp taskloop grainsize(50)
        for (int index = 5; index < COUNT; index += 3) ++cells[index];
#pragma omp taskgroup
        {
#pragma omp task depend(out : sum) priority(1)
            sum *= 3;
#pragma omp task depend(inout : sum)
            sum += 1;
        }
    }
    show("tasks", sum);
}

#ifndef __clang__
void GOMP_parallel_start(void (*body)(void*), void* data, unsigned threads);
void GOMP_parallel_end(void);

static void old_body(void* data) {
    __atomic_add_fetch((long*)data, 1 + omp_get_thread_num(), __ATOMIC_RELAXED);
}

// As GCC compiled a region before 4.9.
static void old_region(void) {
    long sum = 0;
    GOMP_parallel_start(old_body, &sum, 3);
    old_body(&sum);
    GOMP_parallel_end();
    show("old", sum);
}
#endif

int main(void) {
    omp_set_num_threads(2);
    omp_set_max_active_levels(3);
    loops();
    locks();
    tasks();
    show("nested", nest(12));
#ifndef __clang__
    old_region();
#endif
    return 0;
}
