// The facts about a collection that are known before it starts.
#pragma once

#include "collector/backends/backend.h"
#include "collector/request.h"

namespace sepia::collector {

// Its start is now.
result::Run describe_run(const Request& request, const ChosenBackend& chosen);

}  // namespace sepia::collector
