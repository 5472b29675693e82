// Parses one lane's words into calls, still with the program's own handles. A target can write anything.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collector/ledgers/ledger_context.h"
#include "features/mpi/trace/tables.h"
#include "runtime/mpi/functions.h"
#include "runtime/mpi/messages.h"

namespace sepia::collector::mpi {

using Handle = uint64_t;

// Peers are ranks of the communicator.
struct Envelope {
    Handle handle = 0;  // The communicator; in a status, the request.
    int32_t peer = 0;
    int32_t tag = 0;
    uint64_t bytes = 0;
};

struct NewCommunicator {
    Handle handle = 0;
    Handle parent = 0;
    SepiaMpiFunction function = SEPIA_MPI_Comm_dup;
    std::vector<features::mpi::Members> local;  // Empty for a duplicate.
    std::vector<features::mpi::Members> remote;
};

struct RawCall {
    bool has(SepiaMpiItem kind) const { return (kinds & 1U << kind) != 0; }
    uint64_t function_number() const { return site % (1U << SEPIA_MPI_FUNCTION_BITS); }
    SepiaMpiFunction function() const { return static_cast<SepiaMpiFunction>(function_number()); }
    RuntimeAddress return_address() const { return site >> SEPIA_MPI_FUNCTION_BITS; }

    uint32_t kinds = 0;  // A bit for each that it has. The fields of the others are stale.
    uint64_t site = 0;
    uint64_t enter = 0;
    uint64_t leave = 0;
    uint64_t polls = 0;
    uint64_t inside = 0;
    uint64_t bytes = 0;
    Envelope to;
    Envelope from;
    Envelope collective;
    uint64_t got = 0;
    Handle made = 0;
    std::vector<Handle> given;
    std::vector<Envelope> statuses;
    std::vector<NewCommunicator> communicators;  // Also those made inside it, or inside polls before it.
};

class LaneReader {
public:
    // They must last until `keep_rest`.
    void add(std::span<const uint64_t> words) { pieces_.push_back(words); }
    void keep_rest();

    // Reads on, unless a whole call is waiting. Then call() is whole, or else as much as there is.
    bool has_whole_call();
    const RawCall& call() const { return call_; }
    bool is_in_call() const { return call_.has(SEPIA_MPI_ENTER) && !call_.has(SEPIA_MPI_LEAVE); }
    void drop_call();

    TaskId task() const { return task_; }

    // It then reads no more.
    bool is_damaged() const { return is_damaged_; }
    void set_damaged() { is_damaged_ = true; }

private:
    void read_until_leave();
    size_t read_item(const uint64_t* words);
    void read_rare_item(const uint64_t* words);
    void clear_details();

    std::span<const uint64_t> words_;
    std::vector<std::span<const uint64_t>> pieces_;
    size_t next_piece_ = 0;
    std::vector<uint64_t> kept_;
    RawCall call_;
    NewCommunicator begun_;
    TaskId task_;
    bool is_damaged_ = false;
};

}  // namespace sepia::collector::mpi
