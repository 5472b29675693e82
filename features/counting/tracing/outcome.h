// What came of the counting run.
#pragma once

#include <map>
#include <set>

#include "features/counting/moving/plan.h"

namespace sepia::counting {

struct Outcome {
    std::optional<int> exit_status;
    bool was_interrupted = false;
    std::string failure;  // Why it did not take place.
    Nanoseconds elapsed = 0;
    Nanoseconds user_time = 0;

    std::vector<uint64_t> counters;
    std::map<const PlannedModule*, result::NotCounted> missed;  // In at least one process.
    std::map<std::string, std::string> left_out;  // Processes that ran untouched: name and reason.
    // By instruction: the faults after which it did not go on, so that its routine's counts do not add up.
    std::map<std::pair<const PlannedModule*, uint64_t>, uint64_t> faults;
};

}  // namespace sepia::counting
