// The collector's end of the memory that it shares with the agents. The target can write there too, so
// nothing read from it is trusted.
#pragma once

#include <vector>

#include "collector/backends/timer/observation.h"
#include "common/os/clock.h"

namespace sepia::collector::timer {

class AgentArea {
public:
    struct Settings {
        Nanoseconds interval = 0;
        Nanoseconds tick = 0;
        uint32_t stack_bytes = 0;
        uint32_t slots = 0;
    };

    explicit AgentArea(const Settings& settings);  // Throws Error.
    AgentArea(const AgentArea&) = delete;
    AgentArea& operator=(const AgentArea&) = delete;
    ~AgentArea();

    // NAME=VALUE, by which an agent finds it.
    const std::string& variable() const { return variable_; }

    void set_mode(SepiaWireMode mode);
    void set_interval(Nanoseconds interval);

    // Any thread may ask.
    bool has_timer(uint32_t tid) const;

    // Takes what was published with a time up to `horizon`. Returns the samples lost since the last call.
    uint64_t take(Nanoseconds horizon, std::vector<Observation>& into);

private:
    SepiaWireArea* area_ = nullptr;
    uint32_t slot_count_;
    uint32_t slot_bytes_;
    std::string variable_;
    uint64_t lost_ = 0;
};

}  // namespace sepia::collector::timer
