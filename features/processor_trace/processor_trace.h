// Intel PT: `collect processor-trace`, the decoding of its trace or an imported one, and `report calls`.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature processor_trace();

}  // namespace sepia::features
