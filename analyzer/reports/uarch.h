// `report uarch`: the top-down tree with its bottleneck, the same by function, and what to try.
#pragma once

#include "analyzer/reports/request.h"
#include "analyzer/reports/shared_options.h"

namespace sepia::analyzer {

Report uarch_report(const Parts& parts, const Request& request, const Perfmon& perfmon);

}  // namespace sepia::analyzer
