// Stores how long the target waited for a CPU, in every collection. The summary reads it.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature starvation();

}  // namespace sepia::features
