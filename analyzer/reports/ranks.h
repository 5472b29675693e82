// `report ranks`: each rank's computing and MPI time, and how calls and functions vary across the ranks.
#pragma once

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

// Throws Error for a result without ranks.
Report ranks_report(const Parts& parts, const Request& request, const Ordering& ordering);

}  // namespace sepia::analyzer
