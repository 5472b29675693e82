// Puts findings into a part, wherever they are no worse than what it has.
#pragma once

#include "common/finalize/findings.h"

namespace sepia::finalize {

// Makes the part's files, functions and source frames anew, without those that nothing uses any more;
// location ids stay. `locations` and `findings` are by module. Fills in the outcomes' counts.
// Returns the functions whose rows are new or changed.
std::vector<result::FunctionId> merge_findings(result::Part& part,
                                               const std::vector<std::vector<result::LocationId>>& locations,
                                               std::vector<Findings>& findings);

}  // namespace sepia::finalize
