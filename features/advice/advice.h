// The entry of `report advice`, and its own findings: those from sampled code, and from counts.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature advice();

}  // namespace sepia::features
