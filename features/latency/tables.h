// The report's tables. JSON has seconds, and text milliseconds.
#pragma once

#include "analyzer/reports/request.h"
#include "features/latency/findings.h"

namespace sepia::analyzer::latency {

// Each adds its sections, also where they have no rows.
void add_longest(const Findings& findings, const Request& request, Report& report);
void add_stalls(const Findings& findings, Report& report);
void add_sites(Findings& findings, const Request& request, Report& report);
void add_targets(const Findings& findings, const Request& request, Report& report);
void add_tasks(Findings& findings, const Request& request, Report& report);

}  // namespace sepia::analyzer::latency
