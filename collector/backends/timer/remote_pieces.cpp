#include "collector/backends/timer/remote_pieces.h"

#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "common/os/process_memory.h"

namespace sepia::collector::timer {

bool read_from(pid_t tid, uint64_t address, void* into, size_t bytes) {
    return os::copy_from_process(tid, address, into, bytes) == bytes;
}

Pieces read_pieces(pid_t tid, uint64_t address, uint64_t count) {
    std::vector<iovec> vector(std::min<uint64_t>(count, IOV_MAX));
    if (!read_from(tid, address, vector.data(), vector.size() * sizeof(iovec))) return {};
    Pieces pieces;
    uint64_t room = kLargestTransfer;
    for (const iovec& piece : vector) {
        const uint64_t bytes = std::min<uint64_t>(piece.iov_len, room);
        if (bytes != 0) pieces.push_back({reinterpret_cast<uint64_t>(piece.iov_base), bytes});
        room -= bytes;
    }
    return pieces;
}

void drop_first_bytes(Pieces& pieces, uint64_t bytes) {
    for (; !pieces.empty() && bytes >= pieces.front().bytes; pieces.pop_front())
        bytes -= pieces.front().bytes;
    if (!pieces.empty()) pieces.front() = {pieces.front().address + bytes, pieces.front().bytes - bytes};
}

}  // namespace sepia::collector::timer
