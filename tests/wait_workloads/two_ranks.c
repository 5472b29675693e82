// Rank 0 computes for 800 ms and the others for 200 ms; then all meet at a barrier. The tests build it with
// each MPI's own compiler.
// Usage: two_ranks [crash | twice]
#include <signal.h>
#include <string.h>

#include "../workloads/burn.h"

#if __has_include(<mpi.h>)
#include <mpi.h>

KEPT void solve(double seconds) {
    FOR_CPU_SECONDS(seconds) SPIN(1000000);
}

int main(int argc, char** argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char* mode = argc > 1 ? argv[1] : "";
    solve((rank == 0 ? 0.8 : 0.2) * (strcmp(mode, "twice") == 0 ? 2 : 1));
    if (strcmp(mode, "crash") == 0 && rank == 1) raise(SIGSEGV);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
#endif
