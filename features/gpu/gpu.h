// `collect gpu-offload` and `report gpu`: OpenCL's kernels and transfers, beside the CPU's samples.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature gpu();

}  // namespace sepia::features
