// The reading side of one perf event's ring.
#pragma once

#include <linux/perf_event.h>

#include <atomic>
#include <cstring>
#include <span>
#include <vector>

#include "common/os/descriptor.h"

namespace sepia::collector::perf {

class Ring {
public:
    // Empty, with errno set, where the memory cannot be locked. `size` is a power of two.
    Ring(os::Descriptor event, size_t size)
        : event_(std::move(event)),
          memory_(event_.get(), kControlBytes + size, PROT_READ | PROT_WRITE, MAP_SHARED) {}

    explicit operator bool() const { return static_cast<bool>(memory_); }
    int descriptor() const { return event_.get(); }

    // In bytes, since it was mapped.
    uint64_t written() const {
        return std::atomic_ref(control_page().data_head).load(std::memory_order_acquire);
    }
    bool is_empty() const { return written() == control_page().data_tail; }

    // Where the AUX buffer of its event lies, and how far that is written and read.
    perf_event_mmap_page& control_page() const {
        return *reinterpret_cast<perf_event_mmap_page*>(memory_.data());
    }

    // Offers each record, header included, until `take` returns false. That record stays in the ring.
    template <class Take>
    void read(Take take) {
        auto& control = control_page();
        const std::span<const std::byte> data(memory_.data() + kControlBytes, memory_.size() - kControlBytes);
        const uint64_t head = written();
        for (uint64_t tail = control.data_tail; tail != head;) {
            const auto from_here = data.subspan(tail & (data.size() - 1));
            const size_t size = reinterpret_cast<const perf_event_header*>(from_here.data())->size;
            if (!take(size <= from_here.size() ? from_here.first(size) : joined(from_here, data, size)))
                return;
            tail += size;
            std::atomic_ref(control.data_tail).store(tail, std::memory_order_release);
        }
    }

private:
    static constexpr size_t kControlBytes = 4096;

    // For a record that wraps around the ring's end.
    std::span<const std::byte> joined(std::span<const std::byte> end, std::span<const std::byte> start,
                                      size_t size) {
        wrapped_.assign(end.begin(), end.end());
        wrapped_.insert(wrapped_.end(), start.data(), start.data() + (size - end.size()));
        return wrapped_;
    }

    os::Descriptor event_;
    os::MemoryMap memory_;
    std::vector<std::byte> wrapped_;
};

}  // namespace sepia::collector::perf
