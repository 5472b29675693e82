// Checks that the results of a comparison measured the same thing in the same way.
#pragma once

#include <vector>

#include "analyzer/diff/compared_runs.h"
#include "analyzer/render/report.h"

namespace sepia::analyzer {

// Throws Error, with the reason, where the figures would mean nothing.
void require_comparable(const ComparedRuns& runs);

// What differs besides the program, and could pass for a change in it.
Notes differing_conditions(const ComparedRuns& runs);

}  // namespace sepia::analyzer
