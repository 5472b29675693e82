// Single chunks of samples, for a reader that can pass over most of them.
#pragma once

#include "common/result/part.h"

namespace sepia::result {

struct ChunkTimes {
    uint64_t earliest = UINT64_MAX;  // Both are microseconds from the part's start.
    uint64_t latest = 0;
};

// It decompresses one column alone. Throws Error for damage, as does the next.
ChunkTimes times_of(const Part& part, const Chunk& chunk);

// As for_each_sample_chunk.
void visit_samples(const Part& part, const Chunk& chunk,
                   const std::function<void(std::span<const Sample>)>& visit);

}  // namespace sepia::result
