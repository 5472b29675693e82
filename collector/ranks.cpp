#include "collector/ranks.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "collector/launch/child.h"
#include "collector/launch/local_ranks.h"
#include "common/os/error.h"
#include "common/result/part.h"
#include "common/result/ranks.h"

namespace sepia::collector {
namespace {

constexpr int kExitCannotRun = 126;
constexpr Nanoseconds kLongestWaitForJob = 20 * kSecond;
constexpr uint64_t kLargestJobToRead = 64 << 20;

// The lowest that is chosen; `end` where none below that is.
uint32_t first_chosen(const Request& request, uint32_t end) {
    const result::RankSet chosen(request.ranks);
    uint32_t rank = 0;
    while (rank < end && !chosen.holds(rank)) ++rank;
    return rank;
}

}  // namespace

void take_rank(Request& request) {
    first_chosen(request, 0);  // A malformed --ranks is the first thing to say.
    const std::optional<MpiRank> found = find_mpi_rank();
    const bool is_alone = !found || (request.result.empty() && (!found->is_certain || found->count == 1));
    if (is_alone && !request.ranks.empty())
        throw Error(
            "--ranks goes with an MPI launcher: mpirun -n N collect hotspots -r DIR --ranks 0 -- ./app");
    if (is_alone || (!found->is_certain && request.schedule.continuous)) return;
    if (request.result.empty())
        throw Error(
            fmt::format("the ranks of a job share one result, so name it: collect {} -r DIR -- COMMAND",
                        request.analysis->name));
    if (request.schedule.continuous)
        throw Error("--continuous cannot run under an MPI launcher. Leave it out.");
    if (found->count && first_chosen(request, *found->count) == *found->count)
        throw Error(fmt::format("--ranks {} names none of this job's {} ranks, which count from 0",
                                request.ranks, *found->count));
    request.rank = found;
}

result::Run describe_job(const Request& request) {
    result::Run run{.analysis = request.analysis->name};
    if (!request.rank) return run;
    run.job = request.rank->job;
    run.rank = request.rank->rank;
    run.rank_count = request.rank->count;
    run.chosen_ranks = request.ranks;
    return run;
}

bool is_first_rank(const Request& request) {
    return !request.rank || first_chosen(request, request.rank->rank) == request.rank->rank;
}

bool measures_host(const Request& request) {
    return !request.rank || !request.ranks.empty() || rank_on_this_host().value_or(0) == 0;
}

bool wait_for_whole_job(const Request& request, const std::string& directory,
                        const std::function<bool()>& is_called_off) {
    const result::RankSet chosen(request.ranks);
    std::vector<std::string> paths;
    uint64_t bytes = 0;
    for (uint32_t rank = 0; rank < request.rank->count.value_or(0); ++rank) {
        if (!chosen.holds(rank)) continue;
        std::error_code absent;
        bytes += std::filesystem::file_size(
            paths.emplace_back(directory + "/" + result::rank_part_name(rank)), absent);
        if (absent || bytes > kLargestJobToRead) return false;
    }
    const Nanoseconds deadline = os::now() + kLongestWaitForJob;
    const auto is_finished = [](const std::string& path) {
        const std::optional<result::Run> run = result::read_run(path);
        return run && run->state == result::State::finalized;
    };
    for (const std::string& path : paths) {
        while (!is_finished(path)) {
            if (os::now() > deadline || is_called_off()) return false;
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    }
    return !paths.empty();
}

void run_if_left_out(const Request& request) {
    if (!request.rank || result::RankSet(request.ranks).holds(request.rank->rank)) return;
    // Or it would wait for ever for the ranks that were refused.
    result::require_same_job(request.result, describe_job(request));
    if (request.command.empty()) std::exit(0);
    const std::string program = find_program(request.command.front());
    std::vector<std::string> words = request.command;
    std::vector<char*> arguments(words.size() + 1);
    for (size_t index = 0; index < words.size(); ++index) arguments[index] = words[index].data();
    ::execvp(program.c_str(), arguments.data());
    throw Error(fmt::format("cannot run {}: {}", program, errno_text(errno)), kExitCannotRun);
}

}  // namespace sepia::collector
