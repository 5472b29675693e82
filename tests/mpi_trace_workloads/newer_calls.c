// For two ranks: what MPI 4 added.
#include <mpi.h>
#include <stddef.h>

int main(void) {
    static int out[100], in[100];
    const MPI_Count counts[] = {1, 2};
    const MPI_Aint places[] = {0, 1};
    int rank = 0;
    MPI_Request request;
    MPI_Comm copy;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_c(out, 5, MPI_INT, 1 - rank, 3, in, 5, MPI_INT, 1 - rank, 3, copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, copy);
    MPI_Bcast_init(in, 9, MPI_INT, 0, copy, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; ++round) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    return MPI_Finalize();
}
