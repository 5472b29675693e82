// `collect threading`: the samples of hotspots, and what each thread does between them.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature waits();

}  // namespace sepia::features
