// What branch records offer to `report advice`.
#pragma once

#include "analyzer/reports/finding.h"

namespace sepia::analyzer::branch_records {

// Branches that are often mispredicted, and frequent indirect calls that nearly always have one target.
std::vector<Finding> find_costly_branches(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::branch_records
