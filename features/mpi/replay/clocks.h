// Corrects the clocks of a job's hosts by its own messages, so that nothing is received before it is sent.
#pragma once

#include "features/mpi/job/job.h"

namespace sepia::analyzer::mpi {

// Sets Job::clocks, and returns the most that any host's is moved. The lowest rank's stays. With several
// hosts it takes one replay.
Time correct_clocks(Job& job);

}  // namespace sepia::analyzer::mpi
