// The records that pass from the heap's backend to its ledger.
#pragma once

#include "collector/shims/shim_ledger.h"
#include "runtime/heap/messages.h"

namespace sepia::collector::heap {

// The backend's own kind, beside the shim's. Its payload is a features::Resident.
inline constexpr uint32_t kResidentKind = SEPIA_HEAP_KINDS;

}  // namespace sepia::collector::heap
