// Checks a part that was just read, so that no reader need check again. Each throws Error.
#pragma once

#include "common/result/part.h"

namespace sepia::result {

// Every id names a row.
void check_references(const Part& part);

// No chain is longer than limits.h allows.
void check_depths(const Part& part, uint64_t most_rows);

}  // namespace sepia::result
