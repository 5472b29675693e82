// The calls of an MPI trace, and how they are stored: in small chunks, each of one thread and whole in
// itself.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "features/mpi/trace/tables.h"

namespace sepia::features::mpi {

inline constexpr const char* kCallsKind = "mpi_calls";

// The numbers are stored, so new ones go last.
enum class Step : uint8_t {
    send,  // With no request it is also done when the call ends.
    send_done,
    // A receive takes its place in the order of matching: in MPI_Irecv, MPI_Start or a matched probe. The
    // peer and the tag may be kAny.
    post,
    receive,     // With what came. With no request it was posted when this call began.
    collective,  // The peer is the root, or kNoRank. With no request it is also done when the call ends.
    collective_done,
    cancelled,  // The send or the post of this request never took place.
    probed,     // A message that was seen and left for a later receive.
    // What an unfinished call or a run of idle polls was waiting for. They are no part of the matching.
    awaits_send,
    awaits_receive,
    awaits_collective,
};

// What a call did about one message. There is none for MPI_PROC_NULL. The step that ends a request repeats
// all that the first one knew, and may be on another thread of the rank; MPI_Request_free leaves it out.
struct Message {
    Step step = Step::send;
    uint32_t communicator = 0;
    int32_t peer = kNoRank;
    int32_t tag = 0;
    uint64_t bytes = 0;           // Of a collective: those that this rank gave,
    uint64_t received_bytes = 0;  // and those that it got.
    uint64_t request = 0;         // 0, or a number that the rank uses once: each MPI_Start takes a new one.
    // With a request: the call that described it, such as MPI_Issend or MPI_Recv_init; else this call's.
    uint32_t site = 0;

    bool operator==(const Message&) const = default;
};

// The calls of a thread never overlap.
struct Call {
    uint32_t site = 0;
    // Polls that found nothing are merged: `count` of them, which took `inside` of the time up to `leave`.
    // Where a loop polls at several sites, its time is shared out among them.
    bool is_idle = false;
    // The thread's last, which had not returned at `leave`, when it was last seen. It has only `awaits`
    // steps, and the `send` or `collective` that it had begun.
    bool is_unfinished = false;
    Nanoseconds enter = 0;
    Nanoseconds leave = 0;
    Nanoseconds inside = 0;  // Only an idle run's is stored. Any other's is read as leave - enter.
    uint64_t count = 1;
    // What it sent, read or wrote; or what it received, if it sends nothing. The bytes of a receive with a
    // request are in no call's: they belong to Message::site.
    uint64_t bytes = 0;
    std::span<const Message> messages;
};

// Before a chunk's compressed bytes.
struct ChunkHead {
    uint32_t rank = 0;
    result::ThreadId thread = 0;
};

// Gathers one thread's calls, in order of time.
class CallEncoder {
public:
    void add(const Call& call);

    bool empty() const { return calls_ == 0; }
    // So that a reader can hold a chunk of each of thousands of threads.
    bool is_full() const { return shapes_.size + times_.size >= kFullBytes; }

    // For Part::feature_chunks[kCallsKind]. It starts afresh.
    result::Chunk take(ChunkHead head);

private:
    static constexpr size_t kFullBytes = 60 << 10;

    struct Stream {
        char* room_for(size_t more);

        std::string bytes;
        size_t size = 0;
    };

    Stream shapes_;  // These repeat with the program's loops,
    Stream times_;   // and these do not.
    uint64_t calls_ = 0;
    Nanoseconds last_leave_ = 0;
    uint64_t last_request_ = 0;
};

// Throws Error for damage.
ChunkHead head_of(const result::Chunk& chunk);

// Reads one thread's calls. Throws Error for damage, such as an id beyond `limits`.
class CallReader {
public:
    struct Limits {
        size_t sites = 0;
        size_t communicators = 0;
    };

    // The chunks must outlive it.
    CallReader(std::vector<const result::Chunk*> chunks, Limits limits)
        : chunks_(std::move(chunks)), limits_(limits) {}

    // False after the last. The messages last until the next use.
    bool next(Call& call);

private:
    bool open_next_chunk();
    void read_call(Call& call);
    void read_messages(Call& call, uint64_t count);

    std::vector<const result::Chunk*> chunks_;
    Limits limits_;
    size_t next_chunk_ = 0;
    std::vector<char> plain_;
    size_t shapes_at_ = 0;
    size_t times_at_ = 0;
    uint64_t calls_left_ = 0;
    Nanoseconds last_leave_ = 0;
    uint64_t last_request_ = 0;
    std::vector<Message> messages_;
};

}  // namespace sepia::features::mpi
