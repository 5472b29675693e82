// The sums behind `report openmp` and its findings. Times are in seconds, added over processes and ranks.
#pragma once

#include <map>
#include <optional>

#include "features/openmp/openmp_places.h"

namespace sepia::analyzer::openmp {

struct RegionTotal {
    Place place;
    bool is_nested = false;
    bool is_unfinished = false;
    uint32_t threads = 0;  // The most.
    double instances = 0;
    double elapsed = 0;
    double gain = 0;
    // These add up over its threads.
    double team_time = 0;
    double work = 0;
    double at_barriers = 0;  // With the one at its end, and waits for tasks.
    double at_locks = 0;

    double imbalance_percent() const { return elapsed > 0 ? std::min(100.0, 100 * gain / elapsed) : 0; }
    // Starting the team, and getting it together again.
    double overhead() const { return std::max(0.0, team_time - work - at_barriers - at_locks); }
};

struct WaitTotal {
    result::OpenMpKind kind = result::OpenMpKind::barrier;
    Place place;
    Place region;
    double calls = 0;
    double seconds = 0;  // Of all threads.
};

// Of one rank, or of a run without ranks.
struct RankTotal {
    std::optional<uint32_t> rank;
    uint32_t threads = 0;
    double serial = 0;
    double parallel = 0;
    double gain = 0;
};

struct Totals {
    std::vector<RegionTotal> regions;  // The longest first,
    std::vector<WaitTotal> waits;      // and likewise.
    std::vector<RankTotal> ranks;      // Filters on code and threads do not apply to these.
    bool has_runtime = false;          // By the samples.
    Notes notes;

    RankTotal all_ranks() const;
};

Totals read_totals(const Parts& parts, const Query& query);

}  // namespace sepia::analyzer::openmp
