// Calls that may have waited. One stays open until the other side of each of its messages is known, and then
// gives its wait: up to the last of them that came while it lasted.
#pragma once

#include "features/mpi/replay/listener.h"
#include "features/mpi/replay/tables.h"

namespace sepia::analyzer::mpi {

// Each function but `open` does nothing for kNone, which stands for a call that cannot wait.
class Stays {
public:
    explicit Stays(Listener& listener) : listener_(listener) {}

    // It is held once.
    uint32_t open(const Act& act, Time last_collective) { return stays_.add({act, last_collective}); }

    uint32_t hold(uint32_t id) {
        if (id != kNone) ++stays_[id].holds;
        return id;
    }

    // The call could not end before `cause` began. Then lets go of it.
    void settle(uint32_t id, WaitKind kind, const Act& cause, Time last_met) {
        if (id == kNone) return;
        Stay& stay = stays_[id];
        Cause& known = kind == WaitKind::late_receiver ? stay.receiver : stay.sender;
        const Time time = cause.time.from;
        // If the call ended first, it did not need the other: the message was buffered, or empty.
        if (time > std::max(stay.act.time.from, known.time) && time <= stay.act.time.to &&
            cause.thread != stay.act.thread)
            known = {time, last_met, cause.thread, cause.site, kind};
        release(id);
    }

    void release(uint32_t id) {
        if (id != kNone && --stays_[id].holds == 0) close(id);
    }

private:
    struct Cause {
        Time time = -kNever;
        Time last_met = 0;
        uint32_t thread = kNone;
        uint32_t site = 0;
        WaitKind kind = WaitKind::late_sender;
    };

    struct Stay {
        Act act;
        Time last_collective = 0;
        uint32_t holds = 1;
        Cause sender;  // Or a collective.
        Cause receiver;
    };

    void close(uint32_t id);

    Listener& listener_;
    Pool<Stay> stays_;
};

}  // namespace sepia::analyzer::mpi
