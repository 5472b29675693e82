// What either mechanism saw of a thread: a sample, or its process's mappings, in the agent's wire format.
#pragma once

#include <string>

#include "runtime/wire.h"

namespace sepia::collector::timer {

enum class Mechanism { agent, ptrace };

struct Observation {
    SepiaWireSlot header{};
    std::string payload;
    Mechanism mechanism = Mechanism::agent;
    bool is_32_bit = false;
};

}  // namespace sepia::collector::timer
