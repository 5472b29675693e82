// The library that follows OpenMP's runtimes. An analysis that adds it to its plan gets `report openmp`.
#pragma once

#include "collector/shims/shim.h"

namespace sepia::features {

extern const collector::Shim kOpenMpShim;

}  // namespace sepia::features
