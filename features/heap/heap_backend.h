// Preloads the heap's shim, and hands what it sends to the tracking stage and to the ledger.
#pragma once

#include "collector/backends/backend.h"

namespace sepia::collector::heap {

// Throws Error for a program that cannot load the shim.
std::unique_ptr<Backend> open_backend(const Plan& plan, const Target& target);

}  // namespace sepia::collector::heap
