#include "common/os/sudo.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <tuple>

#include "common/os/descriptor.h"
#include "common/text/split.h"

namespace sepia::os {

uint32_t invoking_user() {
    const char* user = std::getenv("SUDO_UID");
    if (::geteuid() != 0 || user == nullptr) return ::geteuid();
    return text::parse_integer<uid_t>(user).value_or(0);
}

void give_to_sudo_user(int descriptor) {
    const char* user = std::getenv("SUDO_UID");
    const char* group = std::getenv("SUDO_GID");
    if (::geteuid() != 0 || user == nullptr || group == nullptr) return;
    const auto uid = text::parse_integer<uid_t>(user);
    const auto gid = text::parse_integer<gid_t>(group);
    if (uid && gid) std::ignore = ::fchown(descriptor, *uid, *gid);
}

void give_to_sudo_user(const std::string& directory) {
    const Descriptor opened(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (opened) give_to_sudo_user(opened.get());
}

}  // namespace sepia::os
