// `report gpu`: time by kernel, bytes moved, and how long the device was idle and the host waited.
#pragma once

#include "analyzer/reports/request.h"

namespace sepia::analyzer::gpu {

Report gpu_report(const Parts& parts, const Request& request);

}  // namespace sepia::analyzer::gpu
