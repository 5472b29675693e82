// Makes the rows that are stored of a counting run.
#pragma once

#include "features/counting/tracing/outcome.h"

namespace sepia::counting {

struct CountTables {
    std::vector<result::CountedFunction> functions;
    std::vector<result::CountedLoop> loops;
    std::vector<result::CountedBlock> blocks;
    std::vector<result::CountedCall> calls;
    uint64_t added_steps = 0;
};

// Adds to the part the locations, and any functions, that the rows refer to.
CountTables make_tables(const CountingPlan& plan, const Outcome& outcome, result::Part& part);

}  // namespace sepia::counting
