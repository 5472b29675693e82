// `collect mpi-trace`: every MPI call and message, beside CPU samples.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature mpi_trace();

}  // namespace sepia::features
