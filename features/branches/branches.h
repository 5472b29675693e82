// The CPU's records of the branches before each sample, and the profiles that compilers take.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature branches();

}  // namespace sepia::features
