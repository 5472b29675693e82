// A library with a runtime of its own, as in a Python wheel. With another's, each thread would take itself
// for the first, and the barrier would hold nobody.
#include <omp.h>
#include <unistd.h>

int TEAM(void) {
    int seen[2] = {0, 0}, sum = 0;
#pragma omp parallel num_threads(2)
    {
        const int thread = omp_get_thread_num();
        if (thread == 1) usleep(20000);
        seen[thread] = 1 + thread;
#pragma omp barrier
#pragma omp critical
        sum += seen[0] + seen[1];
    }
    return sum;
}

// The loader's lock is held meanwhile.
#ifdef AT_LOADING
__attribute__((constructor)) static void start(void) {
    TEAM();
}
#endif
