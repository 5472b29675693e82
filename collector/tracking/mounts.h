// Tells the mounts that an open file could keep busy from those that stay anyway.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

namespace sepia::collector {

enum class MountKind : uint8_t {
    root,     // Ours, or a container's.
    earlier,  // It was there before the collection.
    fresh,    // Most likely the target's own, which it may unmount at any moment.
};

class Mounts {
public:
    // Before the target starts.
    Mounts();

    // `container_root` is the root directory of another mount namespace, or -1.
    MountKind kind_of(int descriptor, int container_root) const;

private:
    std::optional<uint64_t> root_;
    std::set<uint64_t> earlier_;
};

}  // namespace sepia::collector
