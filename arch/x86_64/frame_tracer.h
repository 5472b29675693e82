// Finds the frames of 64-bit code that has no unwind tables, by following what its instructions do to the
// stack pointer. It gives an answer only where all the paths that it follows agree.
#pragma once

#include <unordered_map>

#include "arch/types/traced_frame.h"
#include "arch/x86_64/calling_convention.h"
#include "arch/x86_64/stack_effect.h"

namespace sepia::arch {

using TracedFrame = BasicTracedFrame<kCalleeSaved.size()>;

// By CodePoint::key.
using TracedFunction = std::unordered_map<uint64_t, std::optional<TracedFrame>>;

// It remembers the code that it has read.
class FrameTracer {
public:
    explicit FrameTracer(CodeReader read) : read_(std::move(read)) {}

    // For each point before `end` that direct jumps lead to. Empty where the code does not return as it would
    // if `entry` were called.
    TracedFunction from_entry(uint64_t entry, uint64_t end);

    // Works out where the function will take its return address from, which needs no entry.
    std::optional<TracedFrame> to_return(CodePoint point);

    StackEffect effect_at(uint64_t address);

private:
    CodeReader read_;
    uint64_t window_start_ = 0;
    std::string window_;
    std::unordered_map<uint64_t, StackEffect> effects_;
};

}  // namespace sepia::arch
