#include "collector/tracking/mounts.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

// Not the device: a bind mount shares that, and an overlay's files do not have their directories'.
std::optional<uint64_t> mount_of(int descriptor) {
    const std::string info = os::read_file(fmt::format("/proc/self/fdinfo/{}", descriptor)).value_or("");
    for (const std::string_view line : text::lines(info)) {
        if (line.starts_with("mnt_id:")) return text::parse_integer<uint64_t>(text::words(line).back());
    }
    return std::nullopt;
}

}  // namespace

Mounts::Mounts() : root_(mount_of(os::Descriptor(::open("/", O_PATH | O_CLOEXEC)).get())) {
    const std::string table = os::read_file("/proc/self/mountinfo").value_or("");
    for (std::string_view line : text::lines(table)) {
        if (const auto id = text::parse_integer<uint64_t>(text::take_until(line, ' '))) earlier_.insert(*id);
    }
}

MountKind Mounts::kind_of(int descriptor, int container_root) const {
    const auto mount = mount_of(descriptor);
    if (!mount || mount == root_ || (container_root >= 0 && mount == mount_of(container_root)))
        return MountKind::root;
    return earlier_.contains(*mount) ? MountKind::earlier : MountKind::fresh;
}

}  // namespace sepia::collector
