// The facts about a collection that are known before it starts.
#pragma once

#include "collector/backends/choice/choice.h"
#include "collector/request/request.h"

namespace sepia::collector {

// Its start is now.
result::Run describe_run(const Request& request, const ChosenBackend& chosen);

}  // namespace sepia::collector
