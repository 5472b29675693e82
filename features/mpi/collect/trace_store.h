// Gives sites, groups and communicators their rows, and keeps count of the trace's size.
#pragma once

#include <map>

#include "collector/ledgers/ledger_context.h"
#include "features/mpi/trace/calls.h"
#include "runtime/mpi/functions.h"

namespace sepia::collector::mpi {

// SplitMix64's finalizer. Ranks on other hosts must get the same value.
constexpr uint64_t hash_together(uint64_t seed, uint64_t value) {
    uint64_t bits = seed * 0x9e3779b97f4a7c15 + value + 1;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

struct RankGroup {
    // A wildcard stays one.
    int32_t world_rank_of(int32_t peer) const {
        if (static_cast<uint32_t>(peer) < ranks.size()) return ranks[peer];
        return peer == features::mpi::kAny ? peer : features::mpi::kNoRank;
    }

    uint32_t number = 0;
    uint64_t hash = 0;
    std::vector<int32_t> ranks;
};

class TraceStore {
public:
    explicit TraceStore(LedgerContext& context) : context_(context) {}

    LedgerContext& context() { return context_; }

    uint32_t site_of(TaskId task, SepiaMpiFunction function, RuntimeAddress return_address);

    // It lasts as long as this. Null for no members, or impossible ones.
    const RankGroup* group_of(const std::vector<features::mpi::Members>& members);

    uint32_t add_communicator(uint64_t identity, const RankGroup& local, const RankGroup* remote,
                              const char* name);

    void add_calls(result::Chunk chunk);

    bool is_full() const { return bytes_ >= context_.settings().trace_limit; }

private:
    LedgerContext& context_;
    std::map<std::pair<SepiaMpiFunction, result::LocationId>, uint32_t> sites_;
    std::map<uint64_t, RankGroup> groups_;  // By hash.
    uint32_t communicators_ = 0;
    uint64_t bytes_ = 0;
};

}  // namespace sepia::collector::mpi
