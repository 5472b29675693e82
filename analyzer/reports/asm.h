// `report asm`: a function's instructions, each with its weight, between the lines that they come from.
#pragma once

#include "analyzer/reports/annotated.h"

namespace sepia::analyzer {

Report asm_report(const Parts& parts, const Request& request, const CodeOptions& own);

}  // namespace sepia::analyzer
