// Function totals for a range of time, from as few samples as possible.
#pragma once

#include <vector>

#include "analyzer/query/query.h"
#include "common/result/part.h"

namespace sepia::analyzer {

// `whole` is by function id, and of the events in `is_counted`. So is the answer.
std::vector<result::FunctionTotal> totals_in_range(const result::Part& part,
                                                   const std::vector<bool>& is_counted,
                                                   std::vector<result::FunctionTotal> whole, TimeRange range);

}  // namespace sepia::analyzer
