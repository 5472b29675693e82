// Two ranks of two threads. Rank 0 runs five regions, and rank 1 runs one and then waits for it.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
    int level = 0, rank = 0, token = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < (rank == 0 ? 5 : 1); ++round) {
#pragma omp parallel num_threads(2)
        usleep(omp_get_thread_num() == 0 ? 90000 : 30000 + token);
    }
    const double start = cpu_seconds();
    if (rank == 0) MPI_Send(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) printf("receiving %f\n", cpu_seconds() - start);
    return MPI_Finalize();
}
