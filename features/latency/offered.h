// What `report latency` offers to `report advice`: a long stall, a rare long wait, and waiting for files.
#pragma once

#include "analyzer/reports/finding.h"

namespace sepia::analyzer::latency {

std::vector<Finding> offered_findings(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::latency
