// `report latency`: why one request was slow. It reads what features/waits and features/tasks have written.
#pragma once

#include "features/feature.h"

namespace sepia::features {

Feature latency();

}  // namespace sepia::features
