// `collect roofline` and `--call-counts`: after the sampled run, a second one counts what its hot functions
// do. moving/ makes their counted copies, tracing/ runs the command with those, and the rest stores the
// counts.
#pragma once

#include "collector/request/request.h"
#include "features/feature.h"

namespace sepia::features {

Feature counting();

// Adds the second run to a request for `roofline`, or to any that asks for call counts. Throws Error where
// its target cannot be run twice.
void arrange_counting(collector::Request& request, bool counts_calls);

}  // namespace sepia::features
