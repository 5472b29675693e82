// `report processes`: the heaviest processes with their arguments, the totals by program, and the tree.
#pragma once

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::features {

analyzer::Report processes_report(const analyzer::Parts& parts, const analyzer::Request& request,
                                  const analyzer::Ordering& ordering);

// Whether a result has more than one process.
bool has_several_processes(const analyzer::Parts& parts);

}  // namespace sepia::features
