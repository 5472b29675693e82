// Every analysis, report and export. The commands, their help, completion and the manual pages get them here.
#pragma once

#include <vector>

#include "analyzer/exports/entry.h"
#include "analyzer/reports/entry.h"
#include "collector/analyses/analysis.h"

namespace sepia::cli {

std::vector<collector::Analysis> analysis_entries();
std::vector<analyzer::ReportEntry> report_entries();
std::vector<analyzer::ExportEntry> export_entries();

}  // namespace sepia::cli
