// `report summary`: what was run, where its time went, and how far to trust that.
#pragma once

#include <string>

#include "analyzer/reports/request.h"

namespace sepia::analyzer {

// The request's filters and keys apply to the table alone.
Report summary_report(const Parts& parts, const Request& request);

// As text, with the width and colour that suit `descriptor`.
void print_summary(const std::string& result, int descriptor);

}  // namespace sepia::analyzer
