// What the collector knows of each function in the shim's table.
#pragma once

#include "features/mpi/trace/tables.h"
#include "runtime/mpi/functions.h"

namespace sepia::collector::mpi {

struct MpiFunction {
    const char* name;
    features::mpi::Role role;
    SepiaMpiShape shape;
    SepiaMpiMode mode;
};

// By SepiaMpiFunction.
inline constexpr MpiFunction kFunctions[] = {
#define SEPIA_MPI_TRACED(Name, name, arguments, shape, at, role, mode, width) \
    {"MPI_" #Name, features::mpi::Role::role, SEPIA_MPI_##shape, SEPIA_MPI_##mode},
#define SEPIA_MPI_TIMED(Name, name, arguments, role, width) \
    {"MPI_" #Name, features::mpi::Role::role, SEPIA_MPI_PLAIN, SEPIA_MPI_BLOCKS},
#include "runtime/mpi/functions.def"
};

}  // namespace sepia::collector::mpi
