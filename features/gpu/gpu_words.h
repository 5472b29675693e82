// The words and short figures that the report, the findings and the timeline share.
#pragma once

#include <string>

#include "common/result/offload.h"

namespace sepia::analyzer::gpu {

// "kernel", "transfer", "wait" or "build".
std::string kind_word(result::OffloadKind kind);

// Empty for what is no transfer.
std::string direction_words(result::OffloadKind kind);

// Whether its bytes are known to have moved, so that it has a rate.
bool moves_bytes(result::OffloadKind kind);

// With three digits, from nanoseconds up.
std::string brief_time(Nanoseconds time);
std::string brief_bytes(uint64_t bytes);
// Empty for no time.
std::string brief_rate(uint64_t bytes, Nanoseconds time);

}  // namespace sepia::analyzer::gpu
