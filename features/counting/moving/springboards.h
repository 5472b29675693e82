// Plans the jumps from a routine's own place to its copy. Its calls stay where they are, so that every return
// address, and with it exceptions, backtraces and longjmp, is as without counting. The rest of its bytes are
// free, since they no longer run.
#pragma once

#include "features/counting/moving/routine.h"

namespace sepia::counting {

struct Springboard {
    uint32_t entry = 0;      // An instruction.
    uint64_t long_jump = 0;  // Its own address; or one nearby, to which a short jump there leads.
};

struct Springboards {
    std::vector<Springboard> jumps;
    std::set<uint32_t> moved_calls;  // Whose bytes were needed, so that the copy makes them.
    std::vector<uint64_t> ends;      // By piece: with the padding after it that may be used.
};

// Nothing where an entry has no room.
std::optional<Springboards> plan_springboards(const Routine& routine, Binary& binary);

}  // namespace sepia::counting
