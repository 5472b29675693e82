// What either mechanism saw of a thread: a sample, or its process's mappings, as the agent sends them.
#pragma once

#include <string>

#include "arch/registers.h"
#include "common/os/clock.h"
#include "runtime/agent/messages.h"

namespace sepia::collector::timer {

enum class Mechanism { agent, ptrace };

struct Observation {
    SepiaAgentKind kind = SEPIA_AGENT_SAMPLE;
    uint32_t pid = 0;
    uint32_t tid = 0;
    Nanoseconds time = 0;
    SepiaThreadState state{};
    std::string payload;
    Mechanism mechanism = Mechanism::agent;
    bool is_32_bit = false;
    Nanoseconds least_weight = 0;  // For ptrace's first sample of a thread.
    std::string python;            // As in UserState.
    bool was_prompt = false;       // Known not to have been put off by a long system call.
};

}  // namespace sepia::collector::timer
