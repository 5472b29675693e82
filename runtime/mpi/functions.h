// The one table of MPI's functions, from which come the wrappers and the collector's names. C and C++.
//
// To expand it, define SEPIA_MPI_TRACED and SEPIA_MPI_TIMED, and include functions.def. The columns are:
//   Name, name  As in C and in Fortran, without MPI_.
//   arguments   How many C's function takes. Each fits a register under every ABI.
//   shape       How they are laid out, and `at`, the place of one that the shape leaves open.
//   role        As features::mpi::Role.
//   width       LARGE where MPI 4 added a form with 64-bit counts, whose name ends in _c. Else INT.
#pragma once

enum SepiaMpiMode {
    SEPIA_MPI_BLOCKS,
    SEPIA_MPI_RETURNS,   // At once, with no request that is followed.
    SEPIA_MPI_STARTS,    // Its last argument gets a request,
    SEPIA_MPI_PREPARES,  // or a persistent one.
    SEPIA_MPI_POLLS,
};

enum SepiaMpiShape {
    SEPIA_MPI_PLAIN,
    SEPIA_MPI_INIT,
    SEPIA_MPI_FINALIZE,
    SEPIA_MPI_ITEMS,  // A count is `at`, and its datatype follows.
    SEPIA_MPI_ITEM,   // A datatype is `at`.
    SEPIA_MPI_FLAG,   // A poll that ends no request. Its answer is `at`.

    SEPIA_MPI_SEND,
    SEPIA_MPI_RECEIVE,
    SEPIA_MPI_SEND_RECEIVE,
    SEPIA_MPI_REPLACE,
    SEPIA_MPI_PROBE,
    SEPIA_MPI_MATCHED_PROBE,
    SEPIA_MPI_MATCHED_RECEIVE,

    // The requests are `at`. Unless that is 0, their count comes first.
    SEPIA_MPI_START,
    SEPIA_MPI_CANCEL,
    SEPIA_MPI_FREE_REQUEST,
    SEPIA_MPI_ONE,
    SEPIA_MPI_ANY,
    SEPIA_MPI_ALL,
    SEPIA_MPI_SOME,

    // The new communicator is `at`. The first two are collective over the first argument.
    SEPIA_MPI_DUPLICATE,
    SEPIA_MPI_DERIVE,
    SEPIA_MPI_GATHER_GROUP,

    // The communicator is `at`, and a root is just before it.
    SEPIA_MPI_BARRIER,
    SEPIA_MPI_BCAST,
    SEPIA_MPI_SCATTER,
    SEPIA_MPI_SCATTERV,
    SEPIA_MPI_GATHER,
    SEPIA_MPI_GATHERV,
    SEPIA_MPI_REDUCE,
    SEPIA_MPI_ALLREDUCE,
    SEPIA_MPI_REDUCE_SCATTER,
    SEPIA_MPI_REDUCE_SCATTER_BLOCK,
    SEPIA_MPI_ALLGATHER,
    SEPIA_MPI_ALLGATHERV,
    SEPIA_MPI_ALLTOALL,
    SEPIA_MPI_ALLTOALLV,
    SEPIA_MPI_ALLTOALLW,
};

// The preprocessor cannot add, and a wrapper's parameters are picked by their number.
#define SEPIA_MPI_AFTER(number) SEPIA_MPI_AFTER_(number)
#define SEPIA_MPI_AFTER_(number) SEPIA_MPI_AFTER_##number
#define SEPIA_MPI_AFTER_0 1
#define SEPIA_MPI_AFTER_1 2
#define SEPIA_MPI_AFTER_2 3
#define SEPIA_MPI_AFTER_3 4
#define SEPIA_MPI_AFTER_4 5
#define SEPIA_MPI_AFTER_5 6
#define SEPIA_MPI_AFTER_6 7
#define SEPIA_MPI_AFTER_7 8
#define SEPIA_MPI_AFTER_8 9
#define SEPIA_MPI_AFTER_9 10
#define SEPIA_MPI_AFTER_10 11
#define SEPIA_MPI_AFTER_11 12
#define SEPIA_MPI_AFTER_12 13
#define SEPIA_MPI_AFTER_13 14
#define SEPIA_MPI_AFTER_14 15
#define SEPIA_MPI_AFTER_15 16

enum SepiaMpiFunction {
#define SEPIA_MPI_TRACED(Name, ...) SEPIA_MPI_##Name,
#define SEPIA_MPI_TIMED(Name, ...) SEPIA_MPI_##Name,
#include "runtime/mpi/functions.def"
    SEPIA_MPI_FUNCTIONS
};
