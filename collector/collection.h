// A whole collection: from a request to a finished result.
#pragma once

#include "collector/request/request.h"

namespace sepia::collector {

// Returns the exit status. Throws Error, leaving no result behind, where nothing was collected.
int collect(const Request& request);

}  // namespace sepia::collector
