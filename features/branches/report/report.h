// `report branches`.
#pragma once

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer::branch_records {

// Throws Error for a result of another analysis that has no branch records.
Report branches_report(const Parts& parts, const Request& request, const FileSearch& search);

}  // namespace sepia::analyzer::branch_records
