// `report memory`: load latency and data source by function, line and variable, and contended cache lines.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::analyzer {

Report memory_report(const Parts& parts, const Request& request);

}  // namespace sepia::analyzer
