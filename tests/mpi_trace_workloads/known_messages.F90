! For two ranks, with mpif.h, or with -DMODULE=mpi, or with -DMODULE=mpi_f08 -DF08.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

program known_messages
#ifdef MODULE
    use MODULE
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
    integer :: rank, other, round, error, out(100), in(100), counts(2), places(2)
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_Comm) :: copy
    HANDLE(MPI_File) :: file

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    other = 1 - rank
    out = rank
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
    do round = 1, 4
        call MPI_Irecv(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, requests(1), error)
        call MPI_Isend(out, 10 * (rank + 1), MPI_INTEGER, other, round, copy, requests(2), error)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    end do
    call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE, error)
    if (in(1) /= other) stop 1

    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (rank == 1) then
        call pause_for(0.3)
        call MPI_Send(out, 7, MPI_INTEGER, 0, 9, MPI_COMM_WORLD, error)
    else
        call MPI_Recv(in, 100, MPI_INTEGER, 1, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end if

    counts = [1, 2]
    places = [0, 1]
    call MPI_Gatherv(out, rank + 1, MPI_INTEGER, in, counts, places, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
    call MPI_Allreduce(MPI_IN_PLACE, out, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (out(3) /= 1) stop 2
    call MPI_File_open(MPI_COMM_WORLD, 'named in Fortran', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, error)
    call MPI_File_close(file, error)
    call MPI_Finalize(error)

contains

    subroutine pause_for(seconds)
        real, intent(in) :: seconds
        integer(8) :: start, now, rate
        call system_clock(start, rate)
        now = start
        do while (now - start < seconds * rate)
            call system_clock(now)
        end do
    end subroutine
end program
