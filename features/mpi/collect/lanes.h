// Empties the shim's lanes into a batch, on the draining thread. runtime/mpi/messages.h describes them.
#pragma once

#include "collector/shims/shim.h"

namespace sepia::collector::mpi {

extern const Shim kShim;

// The records that it adds, with no pid.
enum LaneRecord : uint32_t {
    kLaneWords = 0x1000,  // The tid is the lane's number.
    kLaneDamaged,         // Likewise.
    kClockReading,        // A ClockReading, which is later than all the words before it.
};

struct ClockReading {
    uint64_t tick = 0;
    Nanoseconds time = 0;
};

}  // namespace sepia::collector::mpi
