// Gives a part's samples other stacks, in memory, for the views of --frames and --call-stack-mode.
#pragma once

#include <functional>

#include "common/result/part.h"

namespace sepia::analyzer {

struct ShownStack {
    result::StackId callers = 0;
    result::Location leaf;
};

// The sizes of a part's tables before a view added to them.
struct TableSizes {
    explicit TableSizes(const result::Part& part)
        : stacks(part.stacks.size()), locations(part.locations.size()) {}

    size_t stacks;
    size_t locations;
};

// Asks `show` once for each distinct pair of callers and leaf. What the samples had before stays, for
// filters: see Part::stored_stacks. Throws Error for damage.
void restack_samples(result::Part& part, TableSizes before,
                     const std::function<ShownStack(result::StackNode)>& show);

}  // namespace sepia::analyzer
