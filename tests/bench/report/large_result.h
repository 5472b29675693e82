// Makes up the result of a long run of a large C++ program, the same every time.
#pragma once

#include "common/result/part.h"

namespace sepia::bench {

// 20,000 functions with inlined calls, and 16 threads. Each sample is drawn afresh, with none of the
// locality in time that a real program has. One sample, a third of the way through, is in the function
// `needle`.
result::Part large_result(uint64_t samples, uint64_t stacks);

}  // namespace sepia::bench
