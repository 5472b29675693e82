// Who calls a function, and what it calls.
#pragma once

#include <span>
#include <vector>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

// A sample counts once in each amount below, however often its stack makes that call.
struct CallLine {
    uint32_t file = kNone;  // Of the caller.
    uint32_t line = 0;
    Amount amount;
};

struct Call {
    // One frame of the function at the other end. A caller may instead be [truncated] or [kernel], or a group
    // where the stack begins with the function.
    FrameId frame = 0;
    Amount amount;
    // The part of `amount` through the function's outermost call, for a caller, and from its innermost, for a
    // callee. Those of the callers add up to Calls::total, and so do those of the callees with Calls::self.
    Amount share;
    bool is_recursive = false;    // Some of these calls are made within the function, or lead back into it.
    std::vector<CallLine> lines;  // Where the query has Key::source_line and lines are known; heaviest first.
};

struct Calls {
    Amount self;
    Amount total;
    Amount recursive;           // Of the stacks that hold the function more than once.
    std::vector<Call> callers;  // Heaviest first.
    std::vector<Call> callees;
};

// Takes `functions`, which index the profile's, as one, over all groups. The query needs Key::function; and
// Callers::all, or a function's calls to itself are not seen. It takes three sweeps of the tree.
Calls calls_of(const Profile& profile, const Series& series, std::span<const uint32_t> functions);

}  // namespace sepia::analyzer
