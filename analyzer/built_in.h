// The tables of the analyzer's own reports and exports, in the order that help lists them.
#pragma once

#include <vector>

#include "analyzer/exports/entry.h"
#include "analyzer/reports/entry.h"

namespace sepia::analyzer {

std::vector<ReportEntry> built_in_reports();
std::vector<ExportEntry> built_in_exports();

}  // namespace sepia::analyzer
