// Follows OpenMP's regions, barriers and locks, in any analysis that preloads the shim of openmp_shim.h.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature openmp();

}  // namespace sepia::features
