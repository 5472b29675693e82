// Preloads the plan's shims, and adds their records to those of whichever backend runs.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector {

// A shim that cannot be loaded is no failure: its ledger is told why.
std::unique_ptr<Backend> add_shims(std::unique_ptr<Backend> backend, const Plan& plan, const Target& target);

}  // namespace sepia::collector
