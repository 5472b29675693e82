#include "collector/launch/local_ranks.h"

#include <algorithm>
#include <cstdlib>

#include "common/text/split.h"

namespace sepia::collector {

uint32_t ranks_on_this_host(const MpiRank& rank, uint32_t cpus) {
    if (!rank.is_certain) return 1;
    // Slurm's lists every host, as in "128(x2),64". It comes last, since other launchers run within Slurm.
    for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"}) {
        const char* value = std::getenv(name);
        if (value == nullptr) continue;
        uint32_t most = 0;
        for (const std::string_view host : text::split(value, ','))
            most = std::max(most, text::parse_integer<uint32_t>(host.substr(0, host.find('('))).value_or(0));
        if (most != 0) return most;
    }
    return std::max(std::min(rank.count.value_or(cpus), cpus), 1U);
}

std::optional<uint32_t> rank_on_this_host() {
    for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
        if (const char* value = std::getenv(name)) return text::parse_integer<uint32_t>(value);
    }
    return std::nullopt;
}

}  // namespace sepia::collector
