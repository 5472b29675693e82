// Tells from a launcher's environment which rank of which job this is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sepia::collector {

struct MpiRank {
    uint32_t rank = 0;
    std::optional<uint32_t> count;
    std::string job;         // Alike in all ranks of one launch; empty where the launcher does not say.
    bool is_certain = true;  // Slurm also gives a rank to the batch script itself.
};

// Under MPICH, Intel MPI, Open MPI, PMIx or Slurm; else nothing.
std::optional<MpiRank> find_mpi_rank();

}  // namespace sepia::collector
