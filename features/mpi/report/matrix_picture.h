// Who sends how much to whom, as a picture: senders down, receivers across.
#pragma once

#include "analyzer/render/picture.h"
#include "features/mpi/analysis/tally.h"

namespace sepia::analyzer::mpi {

// In a large job, a cell stands for several ranks each way.
Picture matrix_picture(std::span<const Traffic> traffic, uint32_t ranks);

}  // namespace sepia::analyzer::mpi
