// An error handler throws, and the program goes on with calls from deeper in its stack.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

namespace {

void throw_code(MPI_Comm* /*communicator*/, int* code, ...) {
    throw int{*code};
}

[[gnu::noinline]] void go_on() {
    char room[4096] = {};
    MPI_Bcast(room, sizeof room, MPI_CHAR, 0, MPI_COMM_WORLD);
}

}  // namespace

int main() {
    MPI_Errhandler handler{};
    MPI_Init(nullptr, nullptr);
    MPI_Comm_create_errhandler(throw_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(&handler, 1, MPI_CHAR, 99, 0, MPI_COMM_WORLD);
    } catch (int) {
        go_on();
    }
    return MPI_Finalize();
}
