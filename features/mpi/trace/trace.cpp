#include "features/mpi/trace/trace.h"

#include <map>
#include <set>

#include "common/result/feature_table.h"

namespace sepia::features::mpi {
namespace {

std::vector<std::vector<Members>> groups_of(const std::vector<Members>& rows) {
    std::vector<std::vector<Members>> groups;
    for (const Members& row : rows) {
        if (row.group == groups.size()) groups.emplace_back();
        if (row.group + size_t{1} != groups.size()) throw Error("its groups of MPI ranks are out of order");
        groups.back().push_back(row);
    }
    for (const auto& group : groups) {
        if (size_of(group) > kMostRanks) throw Error("a group of MPI ranks is too large");
    }
    return groups;
}

std::vector<ThreadCalls> threads_of(const result::Part& part) {
    std::vector<ThreadCalls> threads;
    const auto chunks = part.feature_chunks.find(std::string_view(kCallsKind));
    if (chunks == part.feature_chunks.end()) return threads;
    std::map<std::pair<uint32_t, result::ThreadId>, size_t> places;
    for (const result::Chunk& chunk : chunks->second) {
        const ChunkHead head = head_of(chunk);
        if (head.thread >= part.threads.size()) throw Error("a chunk of MPI calls is of no thread");
        const auto [place, is_new] = places.try_emplace({head.rank, head.thread}, threads.size());
        if (is_new) threads.push_back({.rank = head.rank, .thread = head.thread});
        threads[place->second].calls += chunk.rows;
        threads[place->second].chunks.push_back(&chunk);
    }
    return threads;
}

void check_trace_ids(const Trace& trace) {
    std::set<uint32_t> ranks;
    bool is_sound = true;
    for (const Rank& rank : trace.ranks) is_sound &= ranks.insert(rank.rank).second;
    const auto check_ranks = [&](const auto&... tables) {
        const auto is_known = [&](const auto& row) { return ranks.contains(row.rank); };
        is_sound &= (std::ranges::all_of(tables, is_known) && ...);
    };
    check_ranks(trace.threads, trace.cutoffs, trace.site_totals, trace.peer_totals, trace.gaps);
    for (const SiteTotal& total : trace.site_totals) is_sound &= total.site < trace.sites.size();
    for (const Communicator& communicator : trace.communicators) {
        is_sound &=
            communicator.group < trace.groups.size() && communicator.remote_group <= trace.groups.size();
    }
    if (!is_sound) throw Error("a row of its MPI trace refers to nothing");
}

}  // namespace

bool has_trace(const result::Part& part) {
    return part.feature_chunks.contains(std::string_view(result::Schema<Rank>::kChunkKind));
}

Trace read_trace(const result::Part& part) {
    Trace trace{.ranks = result::read_rows<Rank>(part),
                .sites = result::read_rows<Site>(part),
                .communicators = result::read_rows<Communicator>(part),
                .cutoffs = result::read_rows<Cutoff>(part),
                .site_totals = result::read_rows<SiteTotal>(part),
                .peer_totals = result::read_rows<PeerTotal>(part),
                .gaps = result::read_rows<Gap>(part)};
    for (Site& site : trace.sites) {
        if (site.role > Role::file) site.role = Role::other;
    }
    const std::vector<Members> members = result::read_rows<Members>(part);
    try {
        trace.groups = groups_of(members);
        trace.threads = threads_of(part);
        check_trace_ids(trace);
    } catch (const Error& error) {
        throw result::damaged_part(part.path, error.what());
    }
    return trace;
}

uint64_t size_of(std::span<const Members> group) {
    uint64_t size = 0;
    for (const Members& members : group) size += members.count;
    return size;
}

std::vector<int32_t> ranks_of(std::span<const Members> group) {
    std::vector<int32_t> ranks;
    for (const Members& members : group) {
        for (uint32_t index = 0; index < members.count; ++index)
            ranks.push_back(members.first + static_cast<int32_t>(index) * members.stride);
    }
    return ranks;
}

}  // namespace sepia::features::mpi
