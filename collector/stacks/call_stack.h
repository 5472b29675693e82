// A stack between unwinding and interning. It still has addresses, since most of them are as in the thread's
// last sample, and never need to become frames.
#pragma once

#include <span>

#include "common/elf/addresses.h"
#include "common/result/ids.h"

namespace sepia::collector {

// The outermost `frames` of a stack, which have an id already.
struct KnownCallers {
    result::StackId stack = 0;
    uint32_t frames = 0;
};

struct CallStack {
    result::StackRoot root = result::StackRoot::not_collected;
    bool in_kernel = false;
    RuntimeAddress leaf = 0;  // A precise sample has it apart from its registers.
    // The interrupted instruction and then, for each caller, the last byte of its call. It may be empty.
    std::span<const RuntimeAddress> user;
    std::span<const RuntimeAddress> kernel;  // The leaf, and then return addresses. Likewise.
    const KnownCallers* known = nullptr;     // Where another thread has looked them up.

    // All that is known of the user side.
    std::span<const RuntimeAddress> user_or_leaf() const {
        return user.empty() && !in_kernel ? std::span(&leaf, 1) : user;
    }
};

}  // namespace sepia::collector
