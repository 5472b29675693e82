// Keeps what is slow to work out and the same in every run, such as a decompressed debug section.
// It may be deleted at any time, and any number of runs may share it. Nothing here throws: a failure is a
// miss.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/descriptor.h"

namespace sepia::cache {

inline constexpr uint64_t kLargestCache = uint64_t{256} << 20;

struct Entry {
    os::MemoryMap memory;
    std::string_view bytes;  // In `memory`, and so aligned to a page.
};

class Cache {
public:
    // One that holds nothing.
    Cache() = default;

    // It is made when first needed. One that another user could write to, or on a network, is not used.
    explicit Cache(std::string directory, uint64_t limit = kLargestCache)
        : directory_(std::move(directory)), limit_(limit) {}

    // $SEPIA_CACHE, which may be "off"; or sepia/derived in $XDG_CACHE_HOME or ~/.cache.
    static Cache of_user();

    // A key is a file name. It must change whenever the bytes would, and with their layout.
    std::optional<Entry> find(const std::string& key) const;

    // Those that were not used for longest make room. What would fill over a quarter is not kept.
    void store(const std::string& key, std::string_view bytes) const;

private:
    std::string directory_;
    uint64_t limit_ = 0;
};

}  // namespace sepia::cache
