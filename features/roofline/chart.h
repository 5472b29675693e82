// The roofline chart: operations a second over operations a byte, both on logarithmic scales.
#pragma once

#include <memory>

#include "analyzer/render/picture.h"
#include "features/roofline/timed_counts.h"

namespace sepia::analyzer::roofline {

// Null for a result without roofs.
std::shared_ptr<const Picture> roofline_chart(const TimedCounts& counts);

}  // namespace sepia::analyzer::roofline
