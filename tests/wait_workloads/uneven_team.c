// Two OpenMP threads, of which the first works for 600 ms and the second for 150 ms, or for as long.
// Usage: uneven-team [even]
#include "../workloads/burn.h"

int main(int argc, char** argv) {
    (void)argv;
#pragma omp parallel for num_threads(2) schedule(static, 1)
    for (int task = 0; task < 2; ++task) burn(task == 0 || argc > 1 ? 0.6 : 0.15);
    return 0;
}
