// What the built-in reports offer to `report advice`.
#pragma once

#include "analyzer/reports/finding.h"

namespace sepia::analyzer {

std::vector<Finding> threading_findings(const Parts& parts, const Query& query);
std::vector<Finding> uarch_findings(const Parts& parts, const Query& query);
std::vector<Finding> memory_findings(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer
