#include "collector/backends/timer/sampler_link.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace sepia::collector::timer {
namespace {

// An observation of ptrace's, without its payload.
struct ObservedFacts {
    explicit ObservedFacts(const Observation& seen)
        : kind(seen.kind),
          pid(seen.pid),
          tid(seen.tid),
          time(seen.time),
          state(seen.state),
          is_32_bit(seen.is_32_bit),
          was_prompt(seen.was_prompt),
          least_weight(seen.least_weight),
          python_bytes(seen.python.size()) {}

    Observation with(std::string payload) const {
        std::string python = payload.substr(payload.size() - python_bytes);
        payload.resize(payload.size() - python_bytes);
        return {kind,
                pid,
                tid,
                time,
                state,
                std::move(payload),
                Mechanism::ptrace,
                is_32_bit,
                least_weight,
                std::move(python),
                was_prompt};
    }

    SepiaAgentKind kind;
    uint32_t pid;
    uint32_t tid;
    Nanoseconds time;
    SepiaThreadState state;
    bool is_32_bit;
    bool was_prompt;
    Nanoseconds least_weight;
    size_t python_bytes;  // At the end of the payload.
};

// Both ends are the same program, so values travel as they lie in memory. An observation's payload follows.
struct MessageHead {
    std::variant<SamplerOrders, MissedTime, SamplerTotals, ObservedFacts> facts;
    size_t payload_bytes = 0;
};
static_assert(std::is_trivially_copyable_v<MessageHead>);

}  // namespace

void SamplerLink::queue(const Message& message) {
    const auto* seen = std::get_if<Observation>(&message);
    MessageHead head{.payload_bytes = seen != nullptr ? seen->payload.size() + seen->python.size() : 0};
    std::visit(
        [&]<class Facts>(const Facts& facts) {
            head.facts.emplace<std::conditional_t<std::is_same_v<Facts, Observation>, ObservedFacts, Facts>>(
                facts);
        },
        message);
    unsent_.append(reinterpret_cast<const char*>(&head), sizeof head);
    if (seen != nullptr) unsent_.append(seen->payload).append(seen->python);
}

void SamplerLink::flush() {
    if (unsent_.empty()) return;
    const ssize_t sent = ::send(descriptor(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) unsent_.erase(0, sent);
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) unsent_.clear();
}

void SamplerLink::wait(Nanoseconds deadline) {
    flush();
    const Nanoseconds left = deadline - std::min(deadline, os::now());
    const timespec patience{static_cast<time_t>(left / kSecond), static_cast<long>(left % kSecond)};
    pollfd watched{descriptor(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
    ::ppoll(&watched, 1, &patience, nullptr);
}

bool SamplerLink::has_received(size_t bytes) {
    char buffer[1 << 16];
    while (received_.size() < bytes) {
        const ssize_t count = ::recv(descriptor(), buffer, sizeof buffer, MSG_DONTWAIT);
        is_closed_ = count == 0 || (count < 0 && errno == ECONNRESET);
        if (count <= 0) return false;
        received_.append(buffer, count);
    }
    return true;
}

std::optional<SamplerLink::Message> SamplerLink::receive() {
    MessageHead head;
    if (!has_received(sizeof head)) return std::nullopt;
    std::memcpy(&head, received_.data(), sizeof head);
    if (!has_received(sizeof head + head.payload_bytes)) return std::nullopt;
    std::string payload = received_.substr(sizeof head, head.payload_bytes);
    received_.erase(0, sizeof head + head.payload_bytes);
    return std::visit(
        [&]<class Facts>(const Facts& facts) -> Message {
            if constexpr (std::is_same_v<Facts, ObservedFacts>) {
                return facts.with(std::move(payload));
            } else {
                return facts;
            }
        },
        head.facts);
}

}  // namespace sepia::collector::timer
