// What the MPI shim tells the collector. C and C++.
//
// Calls come too fast for the channel's records, and one that never returns must be seen all the same. So
// each thread has a lane in the shim's settings: a ring of words that only it writes, before and after every
// call. The shim keeps no account of requests and communicators; the collector does.
#pragma once

#include <stdint.h>

enum {
    SEPIA_MPI_LANES = 256,
    SEPIA_MPI_LANE_WORDS = 1 << 17,
    SEPIA_MPI_PATIENCE_SECONDS = 5,  // How long a thread waits for room in its lane.
    SEPIA_MPI_NAME_BYTES = 200,
};

// Positions count words, and never wrap. The next thread to take a lane goes on where the last one stopped.
struct SepiaMpiLane {
    __attribute__((aligned(64))) uint64_t head;
    uint32_t is_taken;
    __attribute__((aligned(64))) uint64_t tail;
};

struct SepiaMpiSettings {
    uint64_t first_tick;
    uint32_t has_time_stamps;  // Ticks are then the CPU's, and else nanoseconds. They count from the first.
    uint32_t lanes_used;
    struct SepiaMpiLane lanes[SEPIA_MPI_LANES];
    uint64_t words[SEPIA_MPI_LANES][SEPIA_MPI_LANE_WORDS];
};

// An item's first word has its kind in the lowest bits, and a value above. A call is an ENTER, its details,
// and a LEAVE. An address has a peer in its lower half, and a tag in the upper.
enum SepiaMpiItem {
    SEPIA_MPI_THREAD,      // -; the pid, and the tid above it
    SEPIA_MPI_ENTER,       // The function, and the return address above it; the tick
    SEPIA_MPI_LEAVE,       // The tick
    SEPIA_MPI_FAILED,      // -
    SEPIA_MPI_IDLE,        // A number of polls that found nothing; the ticks in them
    SEPIA_MPI_BYTES,       // Those of a call with no message
    SEPIA_MPI_TO,          // The communicator; the address; the bytes
    SEPIA_MPI_FROM,        // Likewise, with the room that there is
    SEPIA_MPI_COLLECTIVE,  // The communicator; the root; the bytes given; those got
    SEPIA_MPI_GIVEN,       // A request or matched message that the call was given
    SEPIA_MPI_MADE,        // One that it made
    SEPIA_MPI_STATUS,      // The request that has ended, or 0; the address; the bytes, or SEPIA_MPI_CANCELLED
    SEPIA_MPI_MEMBERS,     // 1 for a remote group; the first world rank, and the stride above it; their count
    SEPIA_MPI_COMMUNICATOR,  // Its handle; its parent's; the function. It has the members just before it.
    SEPIA_MPI_ITEMS_KNOWN,
};

enum {
    SEPIA_MPI_KIND_BITS = 4,
    SEPIA_MPI_FUNCTION_BITS = 12,
};

// Peers and tags, whatever the ABI calls them.
enum { SEPIA_MPI_WILDCARD = -1, SEPIA_MPI_NOBODY = -2, SEPIA_MPI_OWN_ROOT = -3 };

#define SEPIA_MPI_CANCELLED UINT64_MAX

// The kinds of the channel's own records.
enum SepiaMpiNotice {
    SEPIA_MPI_STARTING,         // MPI_Init was entered.
    SEPIA_MPI_STARTED,          // A SepiaMpiRank.
    SEPIA_MPI_UNKNOWN_LIBRARY,  // Its path.
    SEPIA_MPI_NO_LANE,          // A thread found none free, and is not traced.
    SEPIA_MPI_GAVE_UP,          // The collector made no room in time, and the process is traced no more.
    SEPIA_MPI_WAITED,           // A uint64_t: so many nanoseconds, for room.
    SEPIA_MPI_NOTICES,
};

struct SepiaMpiRank {
    uint32_t rank;
    uint32_t world_size;
    uint64_t world;  // The handles of MPI_COMM_WORLD and MPI_COMM_SELF.
    uint64_t self;
    char library[SEPIA_MPI_NAME_BYTES];  // How MPI_Get_library_version begins.
};
