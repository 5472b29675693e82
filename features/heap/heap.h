// `collect memory-consumption` and `report heap`. The shim is in runtime/heap/.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature heap();

}  // namespace sepia::features
