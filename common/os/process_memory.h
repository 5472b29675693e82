// Reads another process's memory, which neither stops nor changes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sepia::os {

// Returns how much it copied, which ends at the first page that is not mapped. After none, errno says why.
size_t copy_from_process(uint32_t tid, uint64_t address, void* into, size_t bytes);

// For many small reads that lie close together: a block costs little more than a word.
class ProcessMemory {
public:
    // `block_bytes` divides a page.
    ProcessMemory(size_t block_bytes, size_t blocks);

    // Forgets all that it has read.
    void turn_to(uint32_t tid);

    // All or none. After none, errno says why.
    bool read(uint64_t address, void* into, size_t bytes);

private:
    struct Block {
        uint64_t start = 0;
        uint64_t turn = 0;
    };

    uint32_t tid_ = 0;
    uint64_t turn_ = 1;
    size_t block_bytes_;
    std::vector<Block> blocks_;
    std::vector<char> bytes_;
};

}  // namespace sepia::os
