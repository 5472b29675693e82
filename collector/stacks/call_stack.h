// A stack between unwinding and interning. It still has addresses, since most of them are as in the thread's
// last sample, and never need to become frames.
#pragma once

#include <span>

#include "collector/stacks/script_places.h"
#include "common/elf/addresses.h"
#include "common/result/ids.h"

namespace sepia::collector {

// The outermost `frames` of a stack, which have an id already.
struct KnownCallers {
    result::StackId stack = 0;
    uint32_t frames = 0;
};

// A frame of Python, Java or JavaScript, and where it belongs among the native ones.
struct ScriptFrame {
    ScriptPlaceId place = ScriptPlaceId::none;
    // The index in CallStack::user_or_leaf of the native frame that runs it: the interpreter's loop, or its
    // own compiled code. The number of native frames, where those end before that one.
    uint32_t runs_in = 0;
    // How many native frames, from that one outwards, are shown only under --frames native. Of the frames
    // that run in the same one, the innermost says so.
    uint32_t replaces = 1;
};

struct CallStack {
    result::StackRoot root = result::StackRoot::not_collected;
    bool in_kernel = false;
    RuntimeAddress leaf = 0;  // A precise sample has it apart from its registers.
    // The interrupted instruction and then, for each caller, the last byte of its call. It may be empty.
    std::span<const RuntimeAddress> user;
    std::span<const RuntimeAddress> kernel;  // The leaf, and then return addresses. Likewise.
    const KnownCallers* known = nullptr;     // Where another thread has looked them up.
    std::span<const ScriptFrame> scripts;    // Innermost first, so `runs_in` never falls.

    // All that is known of the user side.
    std::span<const RuntimeAddress> user_or_leaf() const {
        return user.empty() && !in_kernel ? std::span(&leaf, 1) : user;
    }
};

}  // namespace sepia::collector
