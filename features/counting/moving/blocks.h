// Cuts a routine into blocks, and finds where a counter may change the flags.
#pragma once

#include "features/counting/moving/routine.h"

namespace sepia::counting {

// Instructions that are entered at the first and left at the last. A call ends one.
struct Block {
    uint32_t first = 0;
    uint32_t last = 0;
    uint32_t next = kNone;   // The block at the address after it, if it can go on there.
    uint32_t taken = kNone;  // The one that its direct jump leads to, if that is in the routine.
    bool is_entry = false;
    bool is_label = false;
    bool needs_flags = false;        // At its start,
    bool exit_needs_flags = false;   // and where it leaves the routine by a jump or by running off its end.
    uint32_t without_flags = kNone;  // An instruction before which they are not needed.
};

struct Blocks {
    std::vector<Block> all;
    bool labels_need_flags = false;

    uint32_t holding(uint32_t instruction) const;
};

Blocks cut_into_blocks(const Routine& routine, Binary& binary);

}  // namespace sepia::counting
