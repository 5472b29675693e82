// Holds blocks of bytes for later: the first ones in memory, and the rest in a temporary file. So a report's
// memory does not grow with the length of a trace.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "common/os/descriptor.h"

namespace sepia::analyzer::mpi {

class Spill {
public:
    struct Ticket {
        uint64_t place = 0;  // An index into the blocks in memory, or an offset in the file.
        uint64_t size = 0;
        bool is_in_file = false;
    };

    explicit Spill(uint64_t most_in_memory = 128 << 20) : room_(most_in_memory) {}

    // Both throw Error where the file fails.
    Ticket put(std::string_view bytes);
    void get(const Ticket& ticket, void* bytes) const;

private:
    uint64_t room_;
    std::deque<std::string> blocks_;
    os::Descriptor file_;
    uint64_t file_size_ = 0;
};

}  // namespace sepia::analyzer::mpi
