// Turns the counters of one routine into its calls, loops and blocks.
#pragma once

#include "features/counting/moving/layout.h"

namespace sepia::counting {

// The rows' functions are indexes into `functions`, and their loops into `loops`; locations are not yet set.
struct Tally {
    struct Function {
        uint64_t start = 0;
        uint64_t calls = 0;
    };
    struct Loop {
        result::CountedLoop row;
        uint64_t test = 0;  // The jump that decides whether it goes on.
    };
    struct Call {
        result::CountedCall row;
        uint64_t target = 0;  // 0 for an indirect one.
    };

    std::vector<Function> functions;
    std::vector<Loop> loops;
    std::vector<result::CountedBlock> blocks;  // Those that ran.
    std::vector<Call> calls;
    uint64_t added_steps = 0;  // Counters raised, and detours taken, by the copy.
};

Tally tally(const Layout& layout, std::span<const uint64_t> counters);

}  // namespace sepia::counting
