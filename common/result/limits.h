// What a part may claim to hold. Results come from other people, and a small file must not cost much.
// docs/limits.md states these.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sepia::result {

// Of each kind that is stored in chunks, and of the nodes of a call tree. A real row takes a good part of a
// byte.
inline constexpr uint64_t kMostRowsPerFileByte = 64;
inline constexpr uint64_t kMostRowsInMemory = 500'000'000;

// Of a stack, of a chain of inlined calls, and of a set of labels.
inline constexpr uint32_t kDeepestChain = 20'000;

// The native frames that one frame of a script may stand for.
inline constexpr uint32_t kMostReplacedFrames = 16;

constexpr uint64_t most_rows_in(uint64_t file_size) {
    return std::min(kMostRowsInMemory, file_size * kMostRowsPerFileByte);
}

// Samples take time to read but no memory, and very regular ones take almost no room.
constexpr uint64_t most_samples_in(uint64_t file_size) {
    return std::max<uint64_t>(100'000'000, file_size * kMostRowsPerFileByte);
}

}  // namespace sepia::result
