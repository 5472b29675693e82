// Energy in the words of a report.
#pragma once

#include "analyzer/render/report.h"
#include "analyzer/reports/run_figures.h"

namespace sepia::analyzer {

// "412.3 J"
std::string format_joules(double joules);

// Whether the package's energy was read for all of the time that was collected.
bool has_whole_energy(const RunFigures& figures);

// Text has no line where nothing was read; JSON has nulls.
void add_energy_facts(const RunFigures& figures, std::vector<Fact>& facts);

}  // namespace sepia::analyzer
