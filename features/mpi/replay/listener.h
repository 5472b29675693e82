// What a replay of a job's calls finds. A thread's calls come in order, and all else as soon as it is known.
#pragma once

#include <span>

#include "features/mpi/job/call_stream.h"

namespace sepia::analyzer::mpi {

// A thread in a call.
struct Act {
    Period time;
    uint32_t thread = kNone;
    uint32_t site = 0;
};

struct Delivery {
    Act send;     // The call that began it,
    Act receive;  // and the one that ended it.
    uint64_t bytes = 0;
    int32_t tag = 0;
};

// One rank's share in a collective.
struct Arrival {
    Act act;
    Time done = kNever;
    uint32_t stay = kNone;  // For the replay itself.
    int32_t root = kNoRank;
};

enum class WaitKind : uint8_t { late_sender, late_receiver, collective };

struct Wait {
    WaitKind kind = WaitKind::late_sender;
    uint32_t thread = 0;
    uint32_t site = 0;
    uint32_t cause = 0;       // The thread whose call, at `time.to`, ended it,
    uint32_t cause_site = 0;  // and that call.
    Period time;
    Time last_met = 0;  // When the two were last known to be in step; no later than `time.from`.
};

class Listener {
public:
    virtual ~Listener() = default;

    virtual void on_call(const CallStream& /*stream*/) {}
    virtual void on_delivery(const Delivery& /*delivery*/) {}
    // Of a collective that no rank can finish before all have begun it, such as a barrier.
    virtual void on_meeting(std::span<const Arrival> /*arrivals*/) {}
    virtual void on_wait(const Wait& /*wait*/) {}
};

}  // namespace sepia::analyzer::mpi
