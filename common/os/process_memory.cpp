#include "common/os/process_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace sepia::os {

size_t copy_from_process(uint32_t tid, uint64_t address, void* into, size_t bytes) {
    const iovec local{into, bytes};
    const iovec remote{reinterpret_cast<void*>(address), bytes};
    return std::max<ssize_t>(::process_vm_readv(static_cast<pid_t>(tid), &local, 1, &remote, 1, 0), 0);
}

ProcessMemory::ProcessMemory(size_t block_bytes, size_t blocks)
    : block_bytes_(block_bytes), blocks_(blocks), bytes_(block_bytes * blocks) {}

void ProcessMemory::turn_to(uint32_t tid) {
    tid_ = tid;
    ++turn_;
}

bool ProcessMemory::read(uint64_t address, void* into, size_t bytes) {
    errno = EFAULT;  // For a copy that ends early.
    const size_t offset = address % block_bytes_;
    if (bytes > block_bytes_ - offset) return copy_from_process(tid_, address, into, bytes) == bytes;
    const size_t index = address / block_bytes_ % blocks_.size();
    Block& block = blocks_[index];
    char* copy = bytes_.data() + index * block_bytes_;
    if (block.start != address - offset || block.turn != turn_) {
        if (copy_from_process(tid_, address - offset, copy, block_bytes_) == 0) return false;
        block = {address - offset, turn_};
    }
    std::memcpy(into, copy + offset, bytes);
    return true;
}

}  // namespace sepia::os
