// `report openmp`, its findings, and its spans on the timeline.
#pragma once

#include "analyzer/reports/entry.h"

namespace sepia::analyzer::openmp {

Report make_report(const Parts& parts, const Request& request);
std::vector<Finding> find_faults(const Parts& parts, const Query& query);
void draw_constructs(const Parts& parts, const Query& query, Drawing& drawing);

}  // namespace sepia::analyzer::openmp
