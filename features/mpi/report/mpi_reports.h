// `report mpi` and `export otf2`, which read what `collect mpi-trace` has written.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature mpi_reports();

}  // namespace sepia::features
