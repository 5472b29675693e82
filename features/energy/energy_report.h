// `report energy`: joules and watts for each step of time.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::features {

analyzer::Report energy_report(const analyzer::Parts& parts, const analyzer::Request& request);

}  // namespace sepia::features
