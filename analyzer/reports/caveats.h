// Puts into words what a collection missed, why, and what to do about it.
#pragma once

#include <string>
#include <vector>

#include "analyzer/render/report.h"
#include "analyzer/reports/run_figures.h"

namespace sepia::analyzer {

struct Truncation {
    std::string key;
    std::string cause;
    std::string fix;
    uint64_t samples = 0;
};

// Why stacks stopped short of their root; the commonest reason first.
std::vector<Truncation> truncations(const RunFigures& figures);

Notes caveats(const RunFigures& figures);

}  // namespace sepia::analyzer
