// A hot function's instructions and loops, with their times, and what each loop does in a turn.
#pragma once

#include "analyzer/query/own_line.h"
#include "arch/loop_shape.h"
#include "features/advice/survey.h"

namespace sepia::analyzer::advice {

struct HotLoop {
    Amount time;  // With the loops within it.
    bool is_innermost = true;
    // Its instructions in the order in which they run; none unless it is innermost, and takes one path.
    std::vector<uint32_t> turn;
    bool guards_root = false;  // It has a second path all the same, on which sqrt() sets errno.
    arch::LoopShape shape;
};

struct HotCode {
    const HotFunction& function;
    const Listing& listing;
    const OwnCode& own;
    std::vector<Amount> times;  // By instruction.
    std::vector<HotLoop> loops;

    // The innermost of the user's, among a frame and those that it is inlined at. `frame` may be kNone.
    OwnLine line_of(uint32_t frame) const;
    OwnLine line_of_loop(uint32_t loop) const { return line_of(listing.loops[loop].frame); }
};

HotCode study_code(const HotFunction& function, const Listing& listing, const OwnCode& own);

}  // namespace sepia::analyzer::advice
