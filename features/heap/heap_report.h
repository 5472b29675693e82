// `report heap`: who held memory at the peak and at the end, who keeps growing, and who churns.
#pragma once

#include "analyzer/render/report.h"
#include "analyzer/reports/request.h"

namespace sepia::features {

analyzer::Report heap_report(const analyzer::Parts& parts, const analyzer::Request& request);

}  // namespace sepia::features
