// Divides a device's time into work, delay and want of work.
#pragma once

#include <span>

#include "features/gpu/placed_calls.h"

namespace sepia::analyzer::gpu {

// As one process used it, from its first call to the end of its last command.
struct DeviceUse {
    Nanoseconds busy = 0;     // At least one command ran.
    Nanoseconds delayed = 0;  // Commands were queued, but none ran.
    Nanoseconds unfed = 0;    // None was queued.
    bool is_whole = true;     // Otherwise it ran commands whose times are not known.

    Nanoseconds idle() const { return delayed + unfed; }
    Nanoseconds total() const { return busy + idle(); }

    // Adds a part's commands, in order of their calls. Returns the stretches in which none was queued, but
    // for those that touch one of the `pauses`, which are in order too.
    std::vector<Stretch> add(std::span<const PlacedCall* const> commands, Stretch range,
                             std::span<const Stretch> pauses);

private:
    std::optional<Nanoseconds> fed_until_;
    Nanoseconds busy_until_ = 0;
};

}  // namespace sepia::analyzer::gpu
