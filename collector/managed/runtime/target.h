// A running process, as the readers of its runtime see it. It changes while it is read, and may be corrupt or
// gone, so nothing that comes from it is trusted.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>

#include "common/elf/addresses.h"
#include "common/os/clock.h"

namespace sepia::collector::managed {

// The integer of `width` bytes at `offset`; 0 where `bytes` end before it.
inline uint64_t field_of(std::string_view bytes, uint64_t offset, size_t width = 8) {
    uint64_t value = 0;
    if (offset <= bytes.size() && width <= bytes.size() - offset && width <= sizeof value && width != 0)
        std::memcpy(&value, bytes.data() + offset, width);
    return value;
}

class Target {
public:
    enum class Code : uint8_t { none, generated, runtime, other_file };

    static constexpr size_t kLargestRead = 64 << 20;

    virtual ~Target() = default;

    // All of them, or none.
    virtual std::string read(RuntimeAddress address, size_t size) = 0;

    // Whether the last read failed because no more can succeed.
    virtual bool is_out_of_reach() const = 0;
    virtual Nanoseconds now() const = 0;

    virtual Code code_at(RuntimeAddress address) = 0;

    // For code in files.
    virtual bool follows_call(RuntimeAddress address) = 0;

    // 0 where it cannot be read.
    uint64_t word(RuntimeAddress address, size_t width = 8) {
        return field_of(read(address, width), 0, width);
    }

    // Fewer where the page ends, and the next is absent.
    std::string read_up_to(RuntimeAddress address, size_t size) {
        constexpr size_t kPage = 4096;
        std::string bytes = read(address, size);
        return bytes.empty() ? read(address, std::min(size, kPage - address % kPage)) : bytes;
    }

    // Up to a NUL. Empty where there is none.
    std::string text(RuntimeAddress address) {
        constexpr size_t kLongest = 128;
        const std::string bytes = read_up_to(address, kLongest);
        return bytes.substr(0, bytes.find('\0') != std::string::npos ? bytes.find('\0') : 0);
    }
};

}  // namespace sepia::collector::managed
