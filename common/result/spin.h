// The table of sampled instructions that lie in a loop which only waits.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::result {

// A part whose instructions were examined has at least one row, which need not spin.
struct SpinLocation {
    LocationId location = 0;
    uint8_t spins = 0;
};

template <>
struct Schema<SpinLocation> {
    static constexpr const char* kChunkKind = "spin_locations";

    static void fields(auto&& visit) {
        visit("location", &SpinLocation::location, Coding::plain);
        visit("spins", &SpinLocation::spins, Coding::plain);
    }

    static bool is_sound(const SpinLocation& row, const Part& part) {
        return row.location < part.locations.size();
    }
};

}  // namespace sepia::result
