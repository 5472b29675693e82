// Pairs sends with receives by MPI's rule: between two ranks, with one communicator and tag, the sends in the
// order that they began go to the receives in the order that they were posted.
#pragma once

#include <array>
#include <map>

#include "common/containers/flat_map.h"
#include "features/mpi/replay/stays.h"

namespace sepia::analyzer::mpi {

struct MessageCounts {
    uint64_t matched = 0;
    uint64_t unmatched_sends = 0;
    uint64_t unmatched_receives = 0;
    uint64_t unchecked_sends = 0;  // The trace of one side is absent, or had ended.
    uint64_t received_early = 0;   // Before they were sent, by the clocks.
};

// Within the receiver.
struct Envelope {
    uint32_t communicator = 0;
    int32_t source = 0;
    int32_t tag = 0;

    bool operator==(const Envelope&) const = default;
};

inline uint64_t hash_of(const Envelope& envelope) {
    return hash_of(pair_key(envelope.source, envelope.tag) + envelope.communicator * 0x1'0000'03d1'0001);
}

// The ranks may come in any order, but each one's calls must be in order of time.
class Matching {
public:
    Matching(const Job& job, Listener& listener, Stays& stays, bool finds_waits);

    // `stay` is the call's, or kNone. Each takes its own hold on it.
    void send(const CallStream& stream, const Message& message, uint32_t stay);
    void send_done(const CallStream& stream, const Message& message, uint32_t stay);
    void post(const CallStream& stream, const Message& message, uint32_t stay);
    void receive(const CallStream& stream, const Message& message, uint32_t stay);
    void probe(const CallStream& stream, const Message& message, uint32_t stay);
    void cancel(const CallStream& stream, const Message& message);

    // After the last call, and before `finish`: whether the other side has yet to come.
    bool lacks_send(uint32_t receiver, const Envelope& envelope) const;
    bool lacks_receive(uint32_t receiver, const Envelope& envelope) const;

    MessageCounts finish();

private:
    struct Send {
        Act act;
        Act post;  // Of its receive, once it is paired.
        Time last_met = 0;
        uint64_t bytes = 0;
        uint32_t next = kNone;
        uint32_t stay = kNone;
        bool is_open = false;  // Its request has not ended.
        bool is_in_channel = true;
        bool is_cancelled = false;
    };

    struct Receive {
        Act post;
        Act end;  // With no thread while it is open.
        uint64_t order = 0;
        Envelope envelope;
        uint32_t next = kNone;
        uint32_t stay = kNone;
        uint32_t probe_stay = kNone;
        bool is_cancelled = false;
    };

    struct Queue {
        uint32_t first = kNone;
        uint32_t last = kNone;
    };

    struct Channel {
        Queue sends;
        Queue receives;
        bool is_held = false;  // A wildcard has it in its list.
    };

    struct Request {
        uint32_t id = 0;
        bool is_send = false;
    };

    // It may have taken an earlier message of any channel that fits it, so later receives of those wait.
    struct Wildcard {
        Envelope envelope;
        std::vector<Envelope> held;
    };

    struct Mailbox {
        Time whole_until = kNever;
        int32_t number = 0;
        ErasingMap<Envelope, Channel> channels;
        ErasingMap<uint64_t, Request> requests;
        size_t most_requests = 4096;
        uint64_t posts = 0;
        std::map<uint64_t, Wildcard> wildcards;  // The open ones, by their order.
        ErasingMap<Envelope, uint32_t> probes;   // The stay that first saw each waiting message.
    };

    // One of the latest messages between two ranks, either way.
    struct Meeting {
        Time sent = -kNever;
        Time received = -kNever;
    };
    using Meetings = std::array<Meeting, 3>;

    void enqueue(Mailbox& box, uint32_t receive);
    void close_wildcard(Mailbox& box, uint64_t order);
    void pair_up(Mailbox& box, const Envelope& envelope, Channel& channel);
    bool is_held(Mailbox& box, const Envelope& envelope, Channel& channel);
    void deliver(const Mailbox& box, Send& send, const Receive& receive);
    void drop_first_send(Channel& channel);
    void drop_first_receive(Channel& channel);
    void end_send(uint32_t id, uint32_t stay);
    void forget_freed_sends(Mailbox& box);
    void flush(Mailbox& box, const Envelope& envelope);

    const Job& job_;
    Listener& listener_;
    Stays& stays_;
    const bool finds_waits_;
    std::vector<Mailbox> boxes_;
    Pool<Send> sends_;
    Pool<Receive> receives_;
    FlatMap<Meetings> meetings_;
    MessageCounts counts_;
};

inline Act act_of(const CallStream& stream) {
    return {stream.time(), stream.thread(), stream.site()};
}

}  // namespace sepia::analyzer::mpi
