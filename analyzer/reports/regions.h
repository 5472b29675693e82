// The summary's words on regions, pauses, and the tasks and frames that a target announced.
#pragma once

#include "analyzer/render/report.h"
#include "analyzer/reports/run_figures.h"

namespace sepia::analyzer {

void add_region_facts(const RunFigures& figures, std::vector<Fact>& facts);
void add_region_notes(const RunFigures& figures, Notes& notes);

// Counts and times by name, the longest first. Text shows nothing where there are none.
Section spans_section(const RunFigures& figures, uint64_t row_limit);

}  // namespace sepia::analyzer
