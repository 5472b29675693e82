// What the heap offers to `report advice`: a likely leak, and churn.
#pragma once

#include "analyzer/reports/finding.h"

namespace sepia::features {

std::vector<analyzer::Finding> heap_findings(const analyzer::Parts& parts, const analyzer::Query& query);

}  // namespace sepia::features
