// `report advice`: the findings of all reports in one ranked list, and its top three for the summary.
#pragma once

#include <span>
#include <vector>

#include "analyzer/reports/entry.h"

namespace sepia::analyzer {

// These two need the whole table of reports. It gives the entry "advice" its maker, and makes "summary" show
// the top three.
std::vector<ReportEntry> connect_advice(std::vector<ReportEntry> reports);

// Leaves out what the summary advises already, and does nothing for a result of very many parts.
void add_top_advice(const Parts& parts, const Query& query, std::span<const ReportEntry> reports,
                    Report& summary);

// Whether one of its sections of advice has these words.
bool advises(const Report& report, const std::string& action);

}  // namespace sepia::analyzer
