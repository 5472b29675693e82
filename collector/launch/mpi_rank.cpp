#include "collector/launch/mpi_rank.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

constexpr int kMostWrappers = 16;
// Slurm gives its batch, interactive and external steps the highest ids.
constexpr uint32_t kFirstSpecialStep = 0xFFFFFFF0;

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

std::optional<uint32_t> number(const char* name) {
    return text::parse_integer<uint32_t>(text::trim(variable(name)));
}

// Hydra puts no job id in the environment. But every proxy of a launch is told the port of its mpiexec.
std::string hydra_job() {
    uint32_t pid = ::getppid();
    for (int depth = 0; pid > 1 && depth < kMostWrappers; ++depth) {
        const std::string line = os::read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
        const std::vector<std::string_view> words = text::split(line, '\0');
        const auto value_of = [&words](std::string_view option) {
            const auto found = std::find(words.begin(), words.end(), option);
            return words.end() - found > 1 ? found[1] : "";
        };
        if (!value_of("--control-port").empty()) return fmt::format("hydra {}", value_of("--control-port"));
        if (!value_of("--upstream-port").empty())
            return fmt::format("hydra {}", variable("I_MPI_HYDRA_UUID"));
        pid = os::status_of(pid).value_or(os::ProcessStatus()).parent;
    }
    return "";
}

std::string slurm_job() {
    const std::string job = variable("SLURM_JOB_ID");
    return job.empty() ? "" : fmt::format("slurm {}.{}", job, variable("SLURM_STEP_ID"));
}

std::string pmix_job() {
    const std::string name = variable("PMIX_NAMESPACE");
    return name.empty() ? "" : "pmix " + name;
}

}  // namespace

// A launcher within a Slurm allocation leaves Slurm's variables to its ranks, so those come last.
std::optional<MpiRank> find_mpi_rank() {
    if (const auto rank = number("OMPI_COMM_WORLD_RANK"))
        return MpiRank{*rank, number("OMPI_COMM_WORLD_SIZE"), pmix_job()};
    if (const auto rank = number("PMI_RANK") ? number("PMI_RANK") : number("PMI_ID")) {
        const std::string job = hydra_job();
        return MpiRank{*rank, number("PMI_SIZE"), job.empty() ? slurm_job() : job};
    }
    const auto slurm_rank = number("SLURM_PROCID");
    const bool is_task =
        slurm_rank.value_or(0) != 0 || number("SLURM_STEP_ID").value_or(UINT32_MAX) < kFirstSpecialStep;
    const auto tasks =
        number("SLURM_STEP_NUM_TASKS") ? number("SLURM_STEP_NUM_TASKS") : number("SLURM_NTASKS");
    if (const auto rank = number("PMIX_RANK"))
        return MpiRank{*rank, is_task && rank == slurm_rank ? tasks : std::nullopt, pmix_job()};
    if (!slurm_rank) return std::nullopt;
    const bool knows_step = number("SLURM_STEP_ID").has_value() && is_task;
    return MpiRank{*slurm_rank, knows_step ? tasks : std::nullopt, slurm_job(), is_task};
}

}  // namespace sepia::collector
