// One end of the socket between the collector and the ptrace sampler. Neither end ever waits to send, so the
// sampler cannot be held up, with a thread of the target stopped, by a collector that does not read.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "collector/backends/timer/observation.h"
#include "common/os/descriptor.h"

namespace sepia::collector::timer {

// To the sampler, which ends when no more can come.
struct SamplerOrders {
    Nanoseconds interval = 0;
    bool is_paused = false;
};

// From the sampler, at the end: CPU time that it could not sample, in threads of one name;
struct MissedTime {
    Nanoseconds time = 0;
    char name[64] = {};
};

// and then its last word.
struct SamplerTotals {
    uint64_t rounds = 0;
    Nanoseconds intervals = 0;  // The sum of those that it kept in these rounds.
    uint64_t cut_transfers = 0;
    bool lingers = false;  // Until the transfers that it cut short are whole.
    char failure[256] = {};
};

class SamplerLink {
public:
    using Message = std::variant<SamplerOrders, MissedTime, SamplerTotals, Observation>;

    explicit SamplerLink(os::Descriptor socket) : socket_(std::move(socket)) {}

    int descriptor() const { return socket_.get(); }

    void queue(const Message& message);
    void flush();  // As much as the socket takes.
    size_t unsent_bytes() const { return unsent_.size(); }

    // Until something comes, or `deadline`. Flushes meanwhile.
    void wait(Nanoseconds deadline);

    std::optional<Message> receive();
    bool is_closed() const { return is_closed_; }  // As found by `receive`.

private:
    bool has_received(size_t bytes);

    os::Descriptor socket_;
    std::string unsent_;
    std::string received_;
    bool is_closed_ = false;
};

}  // namespace sepia::collector::timer
