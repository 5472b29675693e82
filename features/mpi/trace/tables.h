// The small tables of an MPI trace. The calls themselves are in calls.h.
//
// A part holds one rank as a rule, but all of them where the launcher itself was the command. Every rank in
// these tables is one of MPI_COMM_WORLD, and every time is in nanoseconds from the part's start.
#pragma once

#include "common/result/declaration.h"
#include "common/result/part.h"

namespace sepia::features::mpi {

inline constexpr int32_t kAny = -1;     // As a peer or a tag: a wildcard.
inline constexpr int32_t kNoRank = -2;  // No root, or a process of another world.
inline constexpr uint32_t kMostRanks = 1 << 24;

// What a function does. The numbers are stored, so new ones go last.
enum class Role : uint8_t {
    other,
    init,
    finalize,
    send,              // Also MPI_Rsend.
    synchronous_send,  // It cannot end before the receive has begun.
    buffered_send,     // It never waits for the receiver.
    receive,           // Also MPI_Mrecv.
    send_receive,
    prepare,  // MPI_Send_init and its like. They have no messages: each MPI_Start has.
    start,
    wait,
    test,
    probe,
    barrier,
    one_to_all,
    all_to_one,
    all_to_all,
    scan,
    neighbours,
    communicator,  // Makes or frees one. Where that is collective over the parent, it has such a message.
    one_sided,
    file,
};

struct Rank {
    uint32_t rank = 0;
    uint32_t world_size = 0;
    result::ProcessId process = 0;
    result::LabelId library = result::kNoLabel;  // Its value is such as "Open MPI v4.1.4".
};

// One function, called from one place.
struct Site {
    result::LabelId function = result::kNoLabel;  // Its value is C's name in any language, as "MPI_Isend".
    Role role = Role::other;
    bool blocks = true;               // False for MPI_Isend, MPI_Ibcast, MPI_Iprobe, MPI_Test and their like.
    result::LocationId location = 0;  // The call instruction.
};

// As one rank knows it. Messages name it by its row.
struct Communicator {
    uint64_t identity = 0;  // Alike in all its members, and different for every other one of the job.
    uint32_t group = 0;
    uint32_t remote_group = 0;                // 1 more than that of an intercommunicator, or 0.
    result::LabelId name = result::kNoLabel;  // "MPI_COMM_WORLD", "MPI_COMM_SELF", or the call that made it.
};

// The next members of a group, in its own order. Groups are numbered from 0, and their rows follow each
// other.
struct Members {
    uint32_t group = 0;
    int32_t first = 0;  // Or kNoRank, with a stride of 0.
    int32_t stride = 0;
    uint32_t count = 0;
};

// From here on the rank's calls are only in the two tables below, whose rows add up.
struct Cutoff {
    uint32_t rank = 0;
    Nanoseconds time = 0;
};

struct SiteTotal {
    uint32_t rank = 0;
    uint32_t site = 0;
    uint64_t calls = 0;
    uint64_t bytes = 0;
    Nanoseconds time = 0;
};

// Point-to-point messages that were sent, of one size class.
struct PeerTotal {
    uint32_t rank = 0;
    int32_t peer = 0;
    uint32_t size_class = 0;  // std::bit_width of each one's bytes.
    uint64_t messages = 0;
    uint64_t bytes = 0;
};

// Calls are missing just before this time, so later messages of the rank cannot be matched by their order.
struct Gap {
    uint32_t rank = 0;
    Nanoseconds time = 0;
};

}  // namespace sepia::features::mpi

namespace sepia::result {

template <>
struct Schema<features::mpi::Rank> {
    using Row = features::mpi::Rank;
    static constexpr const char* kChunkKind = "mpi_ranks";

    static void fields(auto&& visit) {
        visit("rank", &Row::rank, Coding::plain);
        visit("world_size", &Row::world_size, Coding::plain);
        visit("process", &Row::process, Coding::plain);
        visit("library", &Row::library, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& part) {
        return row.rank < row.world_size && row.world_size <= features::mpi::kMostRanks &&
               row.process < part.processes.size() && row.library < part.labels.size();
    }
};

template <>
struct Schema<features::mpi::Site> {
    using Row = features::mpi::Site;
    static constexpr const char* kChunkKind = "mpi_sites";

    static void fields(auto&& visit) {
        visit("function", &Row::function, Coding::plain);
        visit("role", &Row::role, Coding::plain);
        visit("blocks", &Row::blocks, Coding::plain);
        visit("location", &Row::location, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& part) {
        return row.function < part.labels.size() && row.location < part.locations.size();
    }
};

template <>
struct Schema<features::mpi::Communicator> {
    using Row = features::mpi::Communicator;
    static constexpr const char* kChunkKind = "mpi_communicators";

    static void fields(auto&& visit) {
        visit("identity", &Row::identity, Coding::plain);
        visit("group", &Row::group, Coding::plain);
        visit("remote_group", &Row::remote_group, Coding::plain);
        visit("name", &Row::name, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& part) { return row.name < part.labels.size(); }
};

template <>
struct Schema<features::mpi::Members> {
    using Row = features::mpi::Members;
    static constexpr const char* kChunkKind = "mpi_members";

    static void fields(auto&& visit) {
        visit("group", &Row::group, Coding::delta);
        visit("first", &Row::first, Coding::delta);
        visit("stride", &Row::stride, Coding::delta);
        visit("count", &Row::count, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& /*part*/) {
        if (row.count == 0 || row.count > features::mpi::kMostRanks) return false;
        if (row.first == features::mpi::kNoRank) return row.stride == 0;
        const int64_t last = row.first + int64_t{row.stride} * (row.count - 1);
        return std::min<int64_t>(row.first, last) >= 0 &&
               std::max<int64_t>(row.first, last) < features::mpi::kMostRanks;
    }
};

template <>
struct Schema<features::mpi::Cutoff> {
    using Row = features::mpi::Cutoff;
    static constexpr const char* kChunkKind = "mpi_cutoffs";

    static void fields(auto&& visit) {
        visit("rank", &Row::rank, Coding::plain);
        visit("time_ns", &Row::time, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& /*part*/) {
        return row.rank < features::mpi::kMostRanks;
    }
};

template <>
struct Schema<features::mpi::SiteTotal> {
    using Row = features::mpi::SiteTotal;
    static constexpr const char* kChunkKind = "mpi_site_totals";

    static void fields(auto&& visit) {
        visit("rank", &Row::rank, Coding::plain);
        visit("site", &Row::site, Coding::delta);
        visit("calls", &Row::calls, Coding::plain);
        visit("bytes", &Row::bytes, Coding::plain);
        visit("time_ns", &Row::time, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& /*part*/) {
        return row.rank < features::mpi::kMostRanks;
    }
};

template <>
struct Schema<features::mpi::PeerTotal> {
    using Row = features::mpi::PeerTotal;
    static constexpr const char* kChunkKind = "mpi_peer_totals";

    static void fields(auto&& visit) {
        visit("rank", &Row::rank, Coding::plain);
        visit("peer", &Row::peer, Coding::delta);
        visit("size_class", &Row::size_class, Coding::plain);
        visit("messages", &Row::messages, Coding::plain);
        visit("bytes", &Row::bytes, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& /*part*/) {
        return row.rank < features::mpi::kMostRanks && row.peer >= features::mpi::kNoRank &&
               row.peer < int32_t{features::mpi::kMostRanks} && row.size_class <= 64;
    }
};

template <>
struct Schema<features::mpi::Gap> {
    using Row = features::mpi::Gap;
    static constexpr const char* kChunkKind = "mpi_gaps";

    static void fields(auto&& visit) {
        visit("rank", &Row::rank, Coding::plain);
        visit("time_ns", &Row::time, Coding::plain);
    }

    static bool is_sound(const Row& row, const Part& /*part*/) {
        return row.rank < features::mpi::kMostRanks;
    }
};

}  // namespace sepia::result
