#include "collector/backends/timer/agent_channel.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace sepia::collector::timer {
namespace {

transport::Channel::Capacity capacity_for(const AgentChannel::Settings& settings) {
    const size_t largest =
        sizeof(SepiaThreadState) + std::max<size_t>(settings.stack_bytes, SEPIA_AGENT_MAPPINGS_BYTES);
    // A ring holds three of those, which leaves room for Python's frames. Half as much again, for the end of
    // each ring that is too short for a record. It has no doorbell, so that a signal handler opens no socket.
    return {.total_bytes = settings.samples * largest * 3 / 2,
            .largest_payload = largest,
            .settings_bytes = sizeof(SepiaAgentSettings)};
}

}  // namespace

AgentChannel::AgentChannel(const Settings& settings)
    : channel_(capacity_for(settings)), shared_(channel_.settings<SepiaAgentSettings>()) {
    shared_.stack_bytes = settings.stack_bytes;
    shared_.interval = settings.interval;
    shared_.tick = settings.tick;
    shared_.reads_python = settings.reads_python ? 1 : 0;
}

AgentChannel::~AgentChannel() {
    set_mode(SEPIA_AGENT_ENDED);
}

void AgentChannel::set_mode(SepiaAgentMode mode) {
    std::atomic_ref(shared_.mode).store(mode);
}

void AgentChannel::set_interval(Nanoseconds interval) {
    std::atomic_ref(shared_.interval).store(interval);
}

bool AgentChannel::has_timer(uint32_t tid) const {
    return std::atomic_ref(shared_.timed_threads[tid % SEPIA_AGENT_THREADS]).load() == tid;
}

uint64_t AgentChannel::take(Nanoseconds horizon, std::vector<Observation>& into) {
    channel_.read(horizon, [&](const SepiaRecord& record, std::string_view payload) {
        const bool is_known = record.kind >= SEPIA_AGENT_SAMPLE && record.kind <= SEPIA_AGENT_HANDS_BACK;
        if (!is_known || payload.size() < sizeof(SepiaThreadState)) return;
        Observation& seen = into.emplace_back(Observation{.kind = static_cast<SepiaAgentKind>(record.kind),
                                                          .pid = record.pid,
                                                          .tid = record.tid,
                                                          .time = record.time});
        std::memcpy(&seen.state, payload.data(), sizeof seen.state);
        payload.remove_prefix(sizeof seen.state);
        if (seen.kind == SEPIA_AGENT_SAMPLE) seen.python = payload.substr(0, seen.state.python_bytes);
        seen.payload = payload.substr(seen.python.size());
    });
    return channel_.lost() - std::exchange(lost_, channel_.lost());
}

}  // namespace sepia::collector::timer
