// The table of starvation: how long a part's target was ready to run, but had no CPU. It has one row, or none
// where that was not measured.
#pragma once

#include "common/os/clock.h"
#include "common/result/declaration.h"

namespace sepia::result {

struct Part;

struct Starvation {
    // At least so long, by the scheduler's run delay. The threads of a process count as one.
    Nanoseconds in_line = 0;
    // For how long a CPU limit stopped the target's cgroup, added over its CPUs. It is a cause of `in_line`.
    Nanoseconds throttled = 0;
    uint8_t has_throttled = 0;
};

template <>
struct Schema<Starvation> {
    static constexpr const char* kChunkKind = "starvation";

    static void fields(auto&& visit) {
        visit("in_line_ns", &Starvation::in_line, Coding::plain);
        visit("throttled_ns", &Starvation::throttled, Coding::plain);
        visit("has_throttled", &Starvation::has_throttled, Coding::plain);
    }

    static bool is_sound(const Starvation& /*row*/, const Part& /*part*/) { return true; }
};

}  // namespace sepia::result
