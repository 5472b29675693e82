// A part's waits and the stretches between them, whichever release and backend wrote it.
#pragma once

#include <vector>

#include "common/result/latency.h"

namespace sepia::analyzer::latency {

enum class Basis : uint8_t {
    seen,       // On this very stack.
    estimated,  // The stack is that of other waits of this thread and about this length.
    unseen,     // A name such as [short waits] stands in for it.
};

struct LikeWaits {
    result::Waits row;  // With a count of 0, nothing but its total is known.
    Basis basis = Basis::seen;
    bool has_longest = true;  // Its start and length are those of one real wait.

    Nanoseconds total() const { return row.length + row.others; }
};

std::vector<LikeWaits> waits_of(const result::Part& part);
std::vector<result::Stretch> stretches_of(const result::Part& part);

}  // namespace sepia::analyzer::latency
