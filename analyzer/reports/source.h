// `report source`: a function's lines, each with its weight.
#pragma once

#include "analyzer/reports/annotated.h"

namespace sepia::analyzer {

Report source_report(const Parts& parts, const Request& request, const CodeOptions& own);

}  // namespace sepia::analyzer
