// The counters of one program's threads and forks, in memory that they share with the tracer. So the counts
// outlive a crash, a kill or an exec.
#pragma once

#include <pthread.h>
#include <cstdint>

#include <vector>

#include "common/os/descriptor.h"

namespace sepia::counting {

// Belongs to the tracer's thread. Its first word is a futex that names that thread for as long as it lives
// and holds this file; the kernel clears it otherwise.
class CounterFile {
public:
    // Adds its counts to `totals` at its end.
    CounterFile(os::Descriptor file, std::vector<uint64_t>& totals);
    CounterFile(const CounterFile&) = delete;
    CounterFile& operator=(const CounterFile&) = delete;
    ~CounterFile();

    bool is_usable() const { return static_cast<bool>(header_); }
    uint64_t size() const { return size_; }
    uint64_t slot_bytes() const { return slot_bytes_; }

    // The offset of a thread's counters, which go on from where an earlier thread left them; 0 where the file
    // cannot grow.
    uint64_t take_slot();
    void give_back(uint64_t slot) { free_.push_back(slot); }

    // From here on, the processes no longer stop for the tracer.
    void stop_watching();

private:
    bool grow(uint64_t slots);

    os::Descriptor file_;
    std::vector<uint64_t>& totals_;
    uint64_t slot_bytes_;
    uint64_t size_ = 0;
    std::vector<uint64_t> free_;
    os::MemoryMap header_;
    pthread_mutex_t* watching_ = nullptr;
};

}  // namespace sepia::counting
