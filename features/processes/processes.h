// The target's processes, with their parents, lives and arguments, in every collection and import.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature processes();

}  // namespace sepia::features
