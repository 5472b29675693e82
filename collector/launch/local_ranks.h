// Tells from a launcher's environment how many ranks of a job share this host.
#pragma once

#include "collector/launch/mpi_rank.h"

namespace sepia::collector {

// At least 1. Where the launcher does not say, it assumes as many as there are CPUs.
uint32_t ranks_on_this_host(const MpiRank& rank, uint32_t cpus);

// From 0.
std::optional<uint32_t> rank_on_this_host();

}  // namespace sepia::collector
