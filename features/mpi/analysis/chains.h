// Follows waits from rank to rank, back in time: along the critical path, and to the rank whose own work
// began them.
#pragma once

#include "features/mpi/analysis/activities.h"
#include "features/mpi/analysis/tally.h"
#include "features/mpi/analysis/wait_log.h"

namespace sepia::analyzer::mpi {

struct PathShare {
    uint32_t rank = 0;
    ActivityId activity = 0;  // kNone where the time is too short to have samples.
    Time time = 0;
};

// The longest share first. They add up to the path's length. `whole` is when all traces are whole.
std::vector<PathShare> critical_path(const Job& job, const WaitLog& log, std::span<const RankSum> ranks,
                                     Period whole, Activities& activities);

// By rank, the share of the selected threads' waiting that leads back to it. It looks at thousands of moments
// of `period`, and gives nothing where it met no wait.
std::vector<double> root_shares(const Job& job, const WaitLog& log, Period period);

}  // namespace sepia::analyzer::mpi
