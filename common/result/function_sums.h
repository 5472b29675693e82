// Adds samples up by function, with inlined functions apart and recursion counted once. It builds no tree of
// its own, so a sample costs a few look-ups.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "common/containers/outermost_calls.h"
#include "common/result/part.h"

namespace sepia::result {

class FunctionSums {
public:
    explicit FunctionSums(const Part& part);

    void prefetch(StackId callers, LocationId leaf) const;
    void add(StackId callers, LocationId leaf, uint64_t samples, uint64_t weight);

    // By function id, with no event.
    std::vector<FunctionTotal> finish();

private:
    struct Stack {
        uint64_t weight = 0;
        uint32_t place = 0;  // In preorder.
        // A call mostly leads to one function, so the last answer is kept.
        FunctionId callee : 31 = INT32_MAX;
        uint32_t holds_callee : 1 = 0;
        std::bitset<128> hashes;  // Of the functions on it. Most others are ruled out by this.
    };

    struct Leaf {
        uint64_t samples = 0;
        uint64_t weight = 0;
        FunctionId outermost = 0;
        uint32_t first_inlined = 0;  // In `inlined_`, up to the next leaf's.
    };

    void list_functions_of_locations();
    void list_outermost_calls();
    std::span<const FunctionId> inlined_at(LocationId location) const;
    bool is_on_stack(FunctionId function, const Stack& stack) const;

    const Part& part_;
    LargeVector<Stack> stacks_;
    std::vector<Leaf> leaves_;         // By location, and one more.
    std::vector<FunctionId> inlined_;  // Each once for a location, and never its outermost.
    // Each function's outermost calls, in preorder.
    std::vector<uint32_t> first_call_;
    std::vector<Subtree> calls_;
    std::vector<uint64_t> weight_as_leaf_;  // By function, where it is not further up the stack too.
};

}  // namespace sepia::result
