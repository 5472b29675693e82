// Chooses the code that a part keeps: that of its hottest functions, within a budget of bytes.
#pragma once

#include <vector>

#include "common/finalize/module_code.h"
#include "common/finalize/totals.h"

namespace sepia::finalize {

// By module.
std::vector<WantedCode> choose_hot_code(const result::Part& part, const SampleSums& sums);

}  // namespace sepia::finalize
