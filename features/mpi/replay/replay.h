// Goes through the calls of all ranks once, roughly in order of time, and finds which belong together.
#pragma once

#include "features/mpi/replay/matching.h"

namespace sepia::analyzer::mpi {

// What an unfinished call still lacked.
struct Lack {
    Step step = Step::awaits_receive;
    std::vector<uint32_t> ranks;  // Their numbers. None for a wildcard.
    int32_t tag = 0;
    uint32_t communicator = kNone;

    bool operator==(const Lack&) const = default;
};

// The last call of a thread that had not returned from it, or of a rank that never began MPI_Finalize.
struct LastCall {
    Act act;
    bool is_inside = false;
    std::vector<Lack> lacks;
};

struct Replayed {
    MessageCounts messages;
    std::vector<LastCall> last_calls;
    Notes damage;
};

// Each finds more, and costs more, than the one before.
enum class Depth : uint8_t { messages_between_hosts, messages, waits };

Replayed replay(const Job& job, Listener& listener, Depth depth);

// A loop that does little but poll is waiting, as a call that blocks would be.
inline bool is_busy_waiting(const Call& call) {
    constexpr Nanoseconds kBareLoop = 2 * kMicrosecond;
    const Nanoseconds outside = call.leave - call.enter - call.inside;
    return call.is_idle && (outside <= call.inside || outside / kBareLoop < call.count);
}

}  // namespace sepia::analyzer::mpi
