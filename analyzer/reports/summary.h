// `report summary`: what was run, where its time went, and how far to trust that.
#pragma once

#include <string>

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

// The request's filters and keys apply to the table alone.
Report summary_report(const Parts& parts, const Request& request, const Ordering& ordering);

}  // namespace sepia::analyzer
