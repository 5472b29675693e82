// Compares the packages' energy. It never decides a verdict, since it is not the target's alone.
#pragma once

#include "analyzer/diff/compared_runs.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// The figures are null unless every run has all of its energy.
void add_energy_change(const ComparedRuns& runs, std::vector<Fact>& facts);

}  // namespace sepia::analyzer
