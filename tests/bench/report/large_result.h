// Makes up the result of a long run of a large C++ program, the same every time.
#pragma once

#include "common/result/part.h"

namespace sepia::bench {

// 20,000 functions with inlined calls, 16 threads, and a stack for every 20 samples.
result::Part large_result(uint64_t samples);

}  // namespace sepia::bench
