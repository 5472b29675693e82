// The collector's end of the agents' channel: their settings, and their records as observations.
#pragma once

#include <string>
#include <vector>

#include "collector/backends/timer/observation.h"
#include "collector/transport/channel.h"

namespace sepia::collector::timer {

class AgentChannel {
public:
    struct Settings {
        Nanoseconds interval = 0;
        Nanoseconds tick = 0;
        uint32_t stack_bytes = 0;
        uint32_t samples = 0;  // Of the largest size, that it must hold.
        bool reads_python = false;
    };

    explicit AgentChannel(const Settings& settings);  // Throws Error.
    AgentChannel(const AgentChannel&) = delete;
    AgentChannel& operator=(const AgentChannel&) = delete;
    ~AgentChannel();

    // NAME=VALUE, by which an agent finds it.
    std::string variable() const { return SEPIA_AGENT_VARIABLE "=" + channel_.address(); }
    const std::string& address() const { return channel_.address(); }

    void set_mode(SepiaAgentMode mode);
    void set_interval(Nanoseconds interval);

    // Any thread may ask.
    bool has_timer(uint32_t tid) const;

    // Takes what was sent with a time up to `horizon`. Returns the samples lost since the last call.
    uint64_t take(Nanoseconds horizon, std::vector<Observation>& into);

private:
    transport::Channel channel_;
    SepiaAgentSettings& shared_;
    uint64_t lost_ = 0;
};

}  // namespace sepia::collector::timer
