// Judges a chain of return addresses that comes without registers, as in another tool's recording.
#pragma once

#include <span>
#include <vector>

#include "collector/unwind/frame_rule.h"
#include "common/result/rows.h"

namespace sepia::unwind {

// Replaces `frames` as unwind() does, up to the first address that no call can return to. A chain found
// `by_frame_pointers` misses the caller of each function that keeps none, and kSkippedCallers marks the
// place.
result::StackRoot follow_recorded_chain(std::span<const RuntimeAddress> chain, bool by_frame_pointers,
                                        RuleSource& rules, std::vector<RuntimeAddress>& frames);

}  // namespace sepia::unwind
