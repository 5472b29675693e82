// Adds up a part's samples by function and by thread, for the caches behind its SQL views.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "common/result/part.h"

namespace sepia::finalize {

// One event's samples. Finalizing leaves these sums true, as it keeps the ids of locations.
struct EventSamples {
    struct Amount {
        uint64_t samples = 0;
        uint64_t weight = 0;
    };

    std::unordered_map<uint64_t, Amount> by_stack;  // Callers in the high half, the leaf in the low.
    std::map<result::ThreadId, Amount> by_thread;
};

using SampleSums = std::vector<EventSamples>;  // By event.

SampleSums sum_samples(const result::Part& part);

struct Totals {
    std::vector<result::FunctionTotal> functions;
    std::vector<result::ThreadTotal> threads;
};

// Self weight goes to the innermost inlined function. A function counts once in a stack's total.
Totals add_up(const result::Part& part, const SampleSums& sums);

inline Totals add_up(const result::Part& part) {
    return add_up(part, sum_samples(part));
}

}  // namespace sepia::finalize
