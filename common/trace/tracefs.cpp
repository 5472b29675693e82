#include "common/trace/tracefs.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#if defined(SYS_fsopen) && __has_include(<linux/mount.h>)  // From Linux 5.2 on.
#include <linux/mount.h>
#endif

#include <algorithm>
#include <cerrno>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/split.h"

namespace sepia::trace {
namespace {

constexpr const char* kUsualRoot = "/sys/kernel/tracing";
constexpr const char* kList = "/available_events";

// Empty, with errno set, on failure.
os::Descriptor mount_detached() {
#ifdef FSOPEN_CLOEXEC
    os::Descriptor context(static_cast<int>(::syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
    if (!context || ::syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
        return {};
    return os::Descriptor(
        static_cast<int>(::syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)));
#else
    errno = ENOSYS;
    return {};
#endif
}

std::string explain(int mount_error) {
    if (mount_error == ENODEV) return "this kernel has no tracefs. Use one built with CONFIG_EVENT_TRACING.";
    const bool is_mounted = !os::open_for_reading(fmt::format("{}{}", kUsualRoot, kList)) && errno == EACCES;
    if (is_mounted) {
        return fmt::format(
            "this user may not read {0}. Run as root, or open it to your group: "
            "sudo mount -o remount,mode=750,gid=$(id -g) {0}",
            kUsualRoot);
    }
    return fmt::format(
        "tracefs is not mounted, and mounting it takes CAP_SYS_ADMIN ({}). Run as root, or first run: "
        "sudo mount -t tracefs -o mode=750,gid=$(id -g) tracefs {}",
        errno_text(mount_error), kUsualRoot);
}

}  // namespace

Tracefs::Tracefs() {
    for (const std::string root : {kUsualRoot, "/sys/kernel/debug/tracing"}) {
        if (!os::open_for_reading(root + kList)) continue;
        root_ = root;
        return;
    }
    private_mount_ = mount_detached();
    if (private_mount_) {
        root_ = fmt::format("/proc/self/fd/{}", private_mount_.get());
    } else {
        problem_ = explain(errno);
    }
}

std::vector<std::string> Tracefs::names() const {
    const std::string list = root_.empty() ? "" : os::read_file(root_ + kList).value_or("");
    std::vector<std::string> names;
    for (const std::string_view name : text::words(list)) names.emplace_back(name);
    std::sort(names.begin(), names.end());
    return names;
}

std::optional<Tracepoint> Tracefs::find(const std::string& name) const {
    if (root_.empty() || name.find('/') != std::string::npos) return std::nullopt;
    std::string directory = name;
    std::replace(directory.begin(), directory.end(), ':', '/');
    directory = fmt::format("{}/events/{}/", root_, directory);
    const auto id = os::read_number(directory + "id");
    auto format = os::read_file(directory + "format");
    if (!id || !format) return std::nullopt;
    return Tracepoint{static_cast<uint64_t>(*id), std::move(*format)};
}

}  // namespace sepia::trace
