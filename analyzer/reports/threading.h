// `report threading`: each thread's life, the top waits, contended locks, and the CPUs in use.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::analyzer {

// Throws Error for a result without waits.
Report threading_report(const Parts& parts, const Request& request);

}  // namespace sepia::analyzer
