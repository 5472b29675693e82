// The top-down tree for the page. The formulas stay here: the run is cut into slices, and the tree is worked
// out for every run of slices.
#pragma once

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

// "null" for a result without a tree. `extent` is the time that the page holds. Adds its advice to `summary`.
std::string uarch_json(const Parts& parts, const Request& request, const Perfmon& perfmon, TimeRange extent,
                       Report& summary);

}  // namespace sepia::analyzer
