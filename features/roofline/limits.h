// Where some work stands below the roofs. Rates are of one thread: amounts in a second of CPU time.
#pragma once

#include "features/roofline/timed_counts.h"

namespace sepia::analyzer::roofline {

// "vector double", "L2", "memory"
const char* roof_name(result::RoofKind kind);

// What each of so many threads can have of a roof. Nothing where it was not measured.
std::optional<double> roof_for_each(std::span<const result::Roof> roofs, result::RoofKind kind,
                                    uint32_t threads);

// The bytes of the last cache, as those threads have it together; 0 where that is not known.
uint64_t last_cache_bytes(std::span<const result::Roof> roofs, uint32_t threads);

// Each is absent where it cannot be told.
struct Standing {
    std::optional<double> flops_per_second;
    std::optional<double> bytes_per_second;
    std::optional<double> flops_per_byte;
    std::optional<double> limit_percent;  // Of the vector peak or of L1's bandwidth, whichever is nearer.
    std::optional<result::RoofKind> next_roof;  // The lowest that it has not passed.
    std::optional<double> next_roof_percent;
};

Standing standing_of(const TimedCounts& counts, const TimedWork& timed, uint32_t threads);

}  // namespace sepia::analyzer::roofline
