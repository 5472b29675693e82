// Walks a profile as a tree of callees or of callers: in preorder, with the heaviest sibling first.
#pragma once

#include <functional>

#include "analyzer/query/profile.h"

namespace sepia::analyzer {

struct Branch {
    FrameId group = 0;
    FrameId frame = 0;
    uint32_t depth = 0;  // The groups come first, if the query has a key of a sample.
    Amount self;         // Of the stacks that end here; from the bottom up, that end in the first function.
    Amount total;
};

enum class Next : uint8_t { descend, skip, stop };
using BranchVisitor = std::function<Next(const Branch&)>;

// From the roots of the stacks.
void walk_top_down(const Profile& profile, const Series& series, const BranchVisitor& visit);

// From where the samples were taken. This tree can be many times larger, so it is never built whole.
void walk_bottom_up(const Profile& profile, const Series& series, const BranchVisitor& visit);

// Likewise from every function, with its callees' weight, and by the callers of its outermost call.
void walk_bottom_up_by_total(const Profile& profile, const Series& series, const BranchVisitor& visit);

// Orders frames of equal weight, so that a report does not depend on the order of its samples.
bool named_before(const Profile& profile, FrameId one, FrameId other);

}  // namespace sepia::analyzer
