// `report roofline`: each hot function's and loop's work, and its distance from the machine's limits.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature roofline_report();

}  // namespace sepia::features
