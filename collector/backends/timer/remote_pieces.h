// The buffers of another process's system call.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>

namespace sepia::collector::timer {

inline constexpr uint64_t kLargestTransfer = 0x7ffff000;  // See write(2).

struct Piece {
    uint64_t address = 0;
    uint64_t bytes = 0;
};
using Pieces = std::deque<Piece>;

bool read_from(pid_t tid, uint64_t address, void* into, size_t bytes);

// Of an array of iovec, as far as one call moves. None where it cannot be read.
Pieces read_pieces(pid_t tid, uint64_t address, uint64_t count);

void drop_first_bytes(Pieces& pieces, uint64_t bytes);

}  // namespace sepia::collector::timer
