#include "features/mpi/job/job.h"

#include "common/os/files.h"

namespace sepia::analyzer::mpi {

bool has_mpi_trace(const Parts& parts) {
    if (const result::Part* lone = parts.whole_lone_part()) return features::mpi::has_trace(*lone);
    if (!parts.has_ranks() && parts.range().is_everything()) return false;
    bool found = false;
    parts.for_each([&found](const result::Part& part) { found |= features::mpi::has_trace(part); });
    return found;
}

void throw_no_trace(const Parts& parts) {
    throw Error(
        parts.name() +
        " has no MPI trace. Make one with: mpirun -n N collect mpi-trace -r DIR -- ./app. If it was made "
        "so, 'sepia report summary' says why there is none.");
}

std::optional<uint32_t> position_in(std::span<const Members> group, int32_t number) {
    uint32_t before = 0;
    for (const Members& run : group) {
        const int64_t distance = int64_t{number} - run.first;
        const int64_t steps = run.stride == 0 ? 0 : distance / run.stride;
        if (steps >= 0 && steps < run.count && steps * run.stride == distance) return before + steps;
        before += run.count;
    }
    return std::nullopt;
}

std::string place_of(const JobSite& site) {
    return site.source_line.empty() ? site.function
                                    : site.function + " at " + os::base_name(site.source_line);
}

}  // namespace sepia::analyzer::mpi
