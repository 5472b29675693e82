#include "features/mpi/collect/trace_store.h"

#include "features/mpi/collect/function_table.h"
#include "features/mpi/trace/trace.h"

namespace sepia::collector::mpi {

using features::mpi::Members;

uint32_t TraceStore::site_of(TaskId task, SepiaMpiFunction function, RuntimeAddress return_address) {
    const result::LocationId location =
        context_.sample_at(task, KeptStack{.frames = {return_address - 1}}).leaf;
    const auto [site, is_new] = sites_.try_emplace({function, location}, sites_.size());
    if (is_new) {
        const MpiFunction& known = kFunctions[function];
        context_.rows().append(
            features::mpi::Site{.function = context_.timeline().label("mpi_call", known.name),
                                .role = known.role,
                                .blocks = known.mode == SEPIA_MPI_BLOCKS,
                                .location = location});
    }
    return site->second;
}

const RankGroup* TraceStore::group_of(const std::vector<Members>& members) {
    const result::Part unused;
    const auto is_sound = [&](const Members& row) { return result::Schema<Members>::is_sound(row, unused); };
    if (members.empty() || !std::ranges::all_of(members, is_sound) ||
        features::mpi::size_of(members) > features::mpi::kMostRanks)
        return nullptr;
    std::vector<int32_t> ranks = features::mpi::ranks_of(members);
    uint64_t hash = 0;
    for (const int32_t rank : ranks) hash = hash_together(hash, static_cast<uint32_t>(rank));
    const auto number = static_cast<uint32_t>(groups_.size());
    const auto [group, is_new] = groups_.try_emplace(hash, RankGroup{number, hash, std::move(ranks)});
    if (is_new) {
        for (Members row : members) {
            row.group = number;
            context_.rows().append(row);
        }
    }
    return &group->second;
}

uint32_t TraceStore::add_communicator(uint64_t identity, const RankGroup& local, const RankGroup* remote,
                                      const char* name) {
    context_.rows().append(
        features::mpi::Communicator{.identity = identity,
                                    .group = local.number,
                                    .remote_group = remote != nullptr ? remote->number + 1 : 0,
                                    .name = context_.timeline().label("mpi_communicator", name)});
    bytes_ += sizeof identity;
    return communicators_++;
}

void TraceStore::add_calls(result::Chunk chunk) {
    bytes_ += chunk.bytes.size();
    context_.rows().append_chunk(features::mpi::kCallsKind, std::move(chunk));
}

}  // namespace sepia::collector::mpi
