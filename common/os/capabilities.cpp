#include "common/os/capabilities.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "common/os/files.h"

namespace sepia::os {

bool has_capability(int capability) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3]{};
    if (::syscall(SYS_capget, &header, sets) != 0) return false;
    if ((sets[capability / 32].effective & (1U << (capability % 32))) == 0) return false;

    // The first user namespace maps every id.
    const auto map = read_file("/proc/self/uid_map");
    return !map || map->find("4294967295") != std::string::npos;
}

}  // namespace sepia::os
