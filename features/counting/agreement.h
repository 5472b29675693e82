// Judges whether the counted run did the work that the sampled one timed.
#pragma once

#include "features/counting/count_tables.h"

namespace sepia::counting {

// `samples` has those of each location itself.
result::Agreement judge_agreement(const result::Part& part, std::span<const uint64_t> samples,
                                  const Outcome& outcome, const CountTables& tables);

}  // namespace sepia::counting
