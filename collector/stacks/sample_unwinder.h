// The unwinding stage: finds a sample's stack from whatever its backend could give.
#pragma once

#include <vector>

#include "collector/stacks/call_stack.h"
#include "collector/stacks/parallel_unwinder.h"

namespace sepia::collector {

class SampleUnwinder {
public:
    // `stack_copy_bytes` is the most that a backend copies of a living target's stack; 0 for a recording.
    SampleUnwinder(result::StackMode mode, uint32_t stack_copy_bytes)
        : mode_(mode), stack_copy_bytes_(stack_copy_bytes) {}

    // It holds until the next call. `unwound` is null unless another thread has done the work.
    CallStack unwind(const SampleRecord& record, TrackedThread& thread, const Unwound* unwound) {
        CallStack stack{.in_kernel = record.in_kernel, .leaf = record.address};
        if (record.stacks != nullptr) find_callers(record, thread, unwound, stack);
        return stack;
    }

    // Of the last stack's frames, if its sample came with Python's.
    std::span<const RuntimeAddress> stack_pointers() const { return stack_pointers_; }

private:
    void find_callers(const SampleRecord& record, TrackedThread& thread, const Unwound* unwound,
                      CallStack& stack);
    result::StackRoot follow_chain(const SampleRecord& record, TrackedProcess& process);
    void ease_next_copy(const SampleRecord& record, TrackedThread& thread, RuntimeAddress wanted) const;

    result::StackMode mode_;
    uint32_t stack_copy_bytes_;
    std::vector<RuntimeAddress> user_frames_;
    std::vector<RuntimeAddress> stack_pointers_;
};

}  // namespace sepia::collector
