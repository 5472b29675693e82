// What a trace of OpenCL offers to `report advice`.
#pragma once

#include "analyzer/reports/finding.h"

namespace sepia::analyzer::gpu {

std::vector<Finding> gpu_findings(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::gpu
