// All that one part holds of an MPI trace, with its ids checked.
#pragma once

#include "features/mpi/trace/calls.h"

namespace sepia::features::mpi {

struct ThreadCalls {
    uint32_t rank = 0;
    result::ThreadId thread = 0;
    uint64_t calls = 0;  // Stored ones: a run of idle polls is one.
    std::vector<const result::Chunk*> chunks;
};

// It points into the part's `feature_chunks`. A rank with no trace has no row, and the part's notes say why.
struct Trace {
    CallReader reader_of(const ThreadCalls& thread) const {
        return {thread.chunks, {sites.size(), communicators.size()}};
    }

    std::vector<Rank> ranks;
    std::vector<Site> sites;
    std::vector<Communicator> communicators;
    std::vector<std::vector<Members>> groups;
    std::vector<ThreadCalls> threads;
    std::vector<Cutoff> cutoffs;
    std::vector<SiteTotal> site_totals;
    std::vector<PeerTotal> peer_totals;
    std::vector<Gap> gaps;
};

bool has_trace(const result::Part& part);

// Throws Error for damage.
Trace read_trace(const result::Part& part);

uint64_t size_of(std::span<const Members> group);

// The world rank of each member.
std::vector<int32_t> ranks_of(std::span<const Members> group);

}  // namespace sepia::features::mpi
