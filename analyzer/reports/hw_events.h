// `report hw-events`: each event's total, and its counts by function, module, thread or CPU.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::analyzer {

Report hw_events_report(const Parts& parts, const Request& request);

}  // namespace sepia::analyzer
