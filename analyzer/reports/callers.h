// `report callers`: who calls one function, from which lines, and what it calls.
#pragma once

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

// Throws Error where --function names no function, or several.
Report callers_report(const Parts& parts, const Request& request, const FunctionPattern& own);

}  // namespace sepia::analyzer
