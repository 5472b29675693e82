// Registers, stack bytes and rules in; frames out. It does no I/O, and never guesses a caller.
#pragma once

#include <vector>

#include "collector/unwind/frame_rule.h"
#include "common/result/rows.h"

namespace sepia::unwind {

inline constexpr size_t kMostFrames = 16384;

// A chain of this length may have been cut: it is the kernel's default for perf_event_max_stack, less what a
// kernel chain may take of it.
inline constexpr size_t kLongChain = 100;

struct Outcome {
    result::StackRoot root = result::StackRoot::complete;
    RuntimeAddress wanted = 0;  // For stack_unreadable: what it needed to read.
};

// Replaces `frames` with the interrupted instruction and then, for each caller, the last byte of its call.
// A `chain` that was found through frame pointers serves only where Go's runtime has changed stacks.
// `stack_pointers`, unless it is null, gets those of the frames that were not taken from a chain.
Outcome unwind(const UserState& state, RuleSource& rules, std::vector<RuntimeAddress>& frames,
               std::span<const RuntimeAddress> chain = {},
               std::vector<RuntimeAddress>* stack_pointers = nullptr);

// The same from a `chain` that was found through frame pointers, and a copy of just the stack's top. The
// chain skips the caller of a function that keeps no frame pointer, so it is followed only while the rules
// say that it is right.
Outcome unwind_with_chain(const UserState& state, std::span<const RuntimeAddress> chain, RuleSource& rules,
                          std::vector<RuntimeAddress>& frames,
                          std::vector<RuntimeAddress>* stack_pointers = nullptr);

}  // namespace sepia::unwind
