#include "common/symbols/target_root.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "arch/system_calls.h"

namespace sepia::symbols {
namespace {

// As in <linux/openat2.h>, which came with Linux 5.6.
struct OpenHow {
    uint64_t flags = 0;
    uint64_t mode = 0;
    uint64_t resolve = 0;
};
constexpr uint64_t kResolveInRoot = 0x10;

}  // namespace

os::Descriptor open_in_root(const os::Descriptor* root, const std::string& path, int flags) {
    flags |= O_CLOEXEC;
    if (root == nullptr || !*root) return os::Descriptor(::open(path.c_str(), flags));

    // With this, an absolute symbolic link stays inside the root.
    OpenHow how{.flags = static_cast<uint64_t>(flags), .resolve = kResolveInRoot};
    const long number = ::syscall(arch::kOpenat2Call, root->get(), path.c_str(), &how, sizeof how);
    // Kernels before 5.6 lack the call, and some seccomp filters deny it.
    if (number >= 0 || (errno != ENOSYS && errno != EPERM)) return os::Descriptor(static_cast<int>(number));
    return os::Descriptor(::openat(root->get(), ("./" + path).c_str(), flags));
}

}  // namespace sepia::symbols
