// Adds up a part's samples by function and by thread, for the caches behind its SQL views.
#pragma once

#include <vector>

#include "common/result/part.h"

namespace sepia::finalize {

struct Totals {
    std::vector<result::FunctionTotal> functions;
    std::vector<result::ThreadTotal> threads;
};

// Self weight goes to the innermost inlined function. A function counts once in a stack's total.
Totals add_up(const result::Part& part);

}  // namespace sepia::finalize
