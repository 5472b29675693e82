// `report source`: a function's lines, each with its weight.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::analyzer {

Report source_report(const Parts& parts, const Request& request);

}  // namespace sepia::analyzer
