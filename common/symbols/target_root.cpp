#include "common/symbols/target_root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <cerrno>

namespace sepia::symbols {

os::Descriptor open_in_root(const os::Descriptor* root, const std::string& path, int flags) {
    flags |= O_CLOEXEC;
    if (root == nullptr || !*root) return os::Descriptor(::open(path.c_str(), flags));

    // With this, an absolute symbolic link stays inside the root.
    open_how how{.flags = static_cast<uint64_t>(flags), .resolve = RESOLVE_IN_ROOT};
    const long number = ::syscall(SYS_openat2, root->get(), path.c_str(), &how, sizeof how);
    // Kernels before 5.6 lack the call, and some seccomp filters deny it.
    if (number >= 0 || (errno != ENOSYS && errno != EPERM)) return os::Descriptor(static_cast<int>(number));
    return os::Descriptor(::openat(root->get(), ("./" + path).c_str(), flags));
}

}  // namespace sepia::symbols
