// Adds up calls, bytes and time: by site, by pair of ranks, by message size, and for each rank.
#pragma once

#include <array>

#include "common/containers/flat_map.h"
#include "features/mpi/job/call_stream.h"

namespace sepia::analyzer::mpi {

struct SiteSum {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    Nanoseconds time = 0;
};

struct Traffic {
    uint32_t from = 0;  // Numbers in MPI_COMM_WORLD.
    uint32_t to = 0;
    uint64_t count = 0;
    uint64_t bytes = 0;
};

struct RankSum {
    Period active;    // From the end of MPI_Init to the start of MPI_Finalize, within the range.
    Time in_mpi = 0;  // Of that, in the thread that was there longest.
    uint64_t calls = 0;

    Time computing() const { return active.length() - in_mpi; }
};

struct Sums {
    std::vector<SiteSum> sites;
    std::vector<Traffic> traffic;   // In order of sender and receiver.
    std::array<Traffic, 65> sizes;  // By std::bit_width of the bytes. Their ranks mean nothing.
    std::vector<RankSum> ranks;
    bool lacks_totals = false;  // The range holds only some of the time after a cutoff.
};

class Tally {
public:
    explicit Tally(const Job& job);

    void add(const CallStream& stream);
    Sums finish();

private:
    struct Sender {
        FlatMap<uint32_t> places;  // By receiver.
        std::vector<Traffic> traffic;
    };

    struct Life {
        Period calls{kNever, -kNever};
        Time initialized = kNever;
        Time finalizing = kNever;
    };

    void add_sent(uint32_t rank, int32_t peer, uint32_t size_class, uint64_t count, uint64_t bytes);
    void finish_rank(uint32_t rank);

    const Job& job_;
    Sums sums_;
    std::vector<Sender> senders_;
    std::vector<Life> lives_;
    std::vector<Time> in_mpi_;  // By thread.
};

}  // namespace sepia::analyzer::mpi
