// `report top-down` and `report bottom-up`: the call tree from its roots, and from its leaves.
#pragma once

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

Report top_down_report(const Parts& parts, const Request& request);
Report bottom_up_report(const Parts& parts, const Request& request, const Ordering& ordering);

}  // namespace sepia::analyzer
