// Slices on one track of a trace must nest. This deals the spans of a drawn row to as many tracks as that
// takes.
#pragma once

#include <optional>
#include <vector>

#include "common/os/clock.h"

namespace sepia::analyzer {

class Strips {
public:
    static constexpr size_t kMost = 256;

    // Spans come in order of time, the outer one first. Nothing where it would take more than kMost.
    std::optional<size_t> place(Nanoseconds start, Nanoseconds end);

    struct Foothold {
        size_t strip = 0;
        Nanoseconds time = 0;
    };

    // Where a flow binds to a slice: at that time, or just before it if a span ends there.
    std::optional<Foothold> foothold(Nanoseconds time) const;

private:
    struct Strip {
        std::vector<Nanoseconds> open_ends;
        std::vector<std::pair<Nanoseconds, Nanoseconds>> outermost;
    };

    std::vector<Strip> strips_;
};

}  // namespace sepia::analyzer
