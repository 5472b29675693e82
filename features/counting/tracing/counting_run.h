// Runs the command for the second time, with the planned functions counted.
#pragma once

#include "collector/request/request.h"
#include "features/counting/tracing/outcome.h"

namespace sepia::counting {

Outcome run_counted(const collector::Request& request, const collector::FirstRun& first,
                    const CountingPlan& plan);

}  // namespace sepia::counting
