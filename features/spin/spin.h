// Notes which sampled instructions lie in spin loops, while their files are at hand. analyzer/query/spin.h
// tells spinning from work by that.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature spin();

}  // namespace sepia::features
