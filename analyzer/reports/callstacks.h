// `report callstacks`: each distinct stack, the heaviest first.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::analyzer {

Report callstacks_report(const Parts& parts, const Request& request);

}  // namespace sepia::analyzer
