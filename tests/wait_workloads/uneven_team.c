// Two OpenMP threads, of which the first works for 600 ms, and the second for 150 ms or until the first ends.
// Usage: uneven-team [even]
#include <stdatomic.h>

#include "../workloads/burn.h"

static atomic_int first_has_ended;

int main(int argc, char** argv) {
    (void)argv;
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int task = 0; task < 2; ++task) {
        burn(task == 0 ? 0.6 : 0.15);
        if (task == 0) first_has_ended = 1;
        while (argc > 1 && !first_has_ended) burn(0.001);
    }
    return 0;
}
