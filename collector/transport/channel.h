// The collector's end of a channel, through which a shim inside the targets sends records. The targets can
// write anywhere in its memory, so nothing read from there is trusted.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/clock.h"
#include "common/os/descriptor.h"
#include "runtime/transport/layout.h"

namespace sepia::collector::transport {

// Belongs to the draining thread.
class Channel {
public:
    struct Capacity {
        size_t total_bytes = 0;  // Pages cost nothing until they are written.
        size_t largest_payload = 0;
        size_t least_ring_bytes = 256 << 10;
        size_t settings_bytes = 0;
        bool keeps_room_for_urgent = false;  // An eighth of each ring.
        bool has_doorbell = false;
    };

    // The payload lies in the shared memory and may change at any moment: copy it, and then check it.
    using Receiver = std::function<void(const SepiaRecord& record, std::string_view payload)>;

    explicit Channel(const Capacity& capacity);  // Throws Error.
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel();

    // For the shim's environment variable.
    const std::string& address() const { return address_; }

    // Shared with the shim, and zero at first. Any thread may use them, with atomic operations.
    template <class Settings>
    Settings& settings() const {
        return *static_cast<Settings*>(sepia_settings(header_, shape_.ring_count));
    }

    // Readable when a writer waits, or a ring is half full. -1 where there is none; then no writer waits.
    int doorbell() const { return doorbell_.get(); }

    // Hands over the records with a time up to `horizon`, which has passed, in order of time.
    void read(Nanoseconds horizon, const Receiver& receive);

    // Lets the writers go on that wait for records which were read.
    void acknowledge();

    // So far: the records that found no room, and one for each damaged stretch of a ring.
    uint64_t lost() const { return dropped_ + damaged_; }
    // The latter alone, for a shim that tries again where it finds no room.
    uint64_t damaged() const { return damaged_; }

private:
    struct Ring {
        uint64_t tail = 0;
        uint64_t head = 0;   // As of the last reading.
        SepiaRecord next{};  // At the tail, once it was checked.
        uint32_t writer = 0;
        Nanoseconds writer_since = 0;
    };

    void look_at(uint32_t index, Nanoseconds horizon);
    // False where the ring has no more up to `horizon`.
    bool find_next(uint32_t index, Nanoseconds horizon);
    const char* bytes_at_tail(uint32_t index) const;

    SepiaChannelShape shape_;
    SepiaChannelHeader* header_ = nullptr;
    std::string address_;
    os::Descriptor doorbell_;
    std::vector<Ring> rings_;
    uint64_t dropped_ = 0;
    uint64_t damaged_ = 0;
    bool may_be_awaited_ = false;
};

}  // namespace sepia::collector::transport
