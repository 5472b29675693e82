// Which events can be on the counters at once, and groups that keep a formula's inputs together.
#pragma once

#include <span>
#include <vector>

#include "common/pmu/event.h"

namespace sepia::pmu {

// Bit N: counter N is there, and free.
struct Counters {
    uint32_t general = 0;
    uint32_t fixed = 0;
};

// Whether each event can have a counter that it is allowed on, and the extra register that it needs.
bool fit_together(std::span<const Event* const> events, Counters counters);

using Group = std::vector<size_t>;  // Indexes of events.

// Every group starts with `leader`, against which its other counts can be judged. Each of `wanted` is kept in
// one group if it fits beside the leader, though that may count an event twice; otherwise its events go where
// there is room. An event that fits nowhere is left out.
std::vector<Group> make_groups(std::span<const Event> events, size_t leader, std::span<const Group> wanted,
                               Counters counters);

}  // namespace sepia::pmu
