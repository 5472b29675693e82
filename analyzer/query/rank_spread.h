// How a profile's weight is spread over the ranks of an MPI job, and how much of it lies in MPI calls.
#pragma once

#include <map>

#include "analyzer/query/profile.h"
#include "analyzer/query/spin.h"

namespace sepia::analyzer {

// One of MPI's calls, or any function of its libraries.
bool is_mpi_code(const result::Module& module, const result::Function& function);

// One thing's weight across the ranks.
struct Spread {
    uint64_t least = UINT64_MAX;  // Among the ranks that have any.
    uint64_t most = 0;
    uint64_t sum = 0;
    uint32_t ranks = 0;
    uint32_t heaviest_rank = 0;

    void add(uint32_t rank, uint64_t weight);
    uint64_t minimum(size_t all_ranks) const { return ranks == 0 || ranks < all_ranks ? 0 : least; }
};

struct RankFigures {
    uint32_t rank = 0;
    std::string host;
    Nanoseconds elapsed = 0;
    std::optional<int32_t> exit_status;
    Amount computing;
    Amount in_mpi;
    Amount helpers;  // In threads that MPI started for itself, which are neither.
};

// Its size grows with the distinct frames, but for one row a rank.
struct RankedProfile {
    Profile profile;
    std::vector<RankFigures> ranks;  // Those that the filters select, in order; none for an ordinary result.
    std::optional<uint32_t> rank_count;       // Of the whole job.
    std::vector<Spread> own;                  // By frame; empty without a key of code.
    std::map<std::string, Spread> mpi_calls;  // By the outermost call on the stack.
    // Of the first series, by node, up to the last that has any. Nothing where a part does not tell.
    std::optional<std::vector<LostTime>> lost;
};

// `also` is shown each part, which saves it a pass of its own.
RankedProfile run_ranked_query(const Parts& parts, const Query& query,
                               const std::function<void(const result::Part&)>& also = {});

}  // namespace sepia::analyzer
