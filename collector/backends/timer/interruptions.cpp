#include "collector/backends/timer/interruptions.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "common/os/files.h"

namespace sepia::collector::timer {
namespace {

// The kernel's own codes for a call that it will start again, from include/linux/errno.h.
constexpr int64_t kRestartUnlessHandled = -514;
constexpr int64_t kFirstRestartCode = -512;
constexpr int64_t kLastRestartCode = -516;

constexpr uint64_t kLargestRead = 0x7ffff000;  // See read(2).
constexpr size_t kFillBytes = 64 << 10;

// The device that gives the same kind of bytes as the descriptor, if it is one that never runs dry.
const char* endless_device(pid_t tid, uint32_t descriptor) {
    struct stat status {};
    if (::stat(fmt::format("/proc/{}/fd/{}", tid, descriptor).c_str(), &status) != 0 ||
        !S_ISCHR(status.st_mode))
        return nullptr;
    if (status.st_rdev == makedev(1, 5)) return "/dev/zero";
    return status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9) ? "/dev/urandom" : nullptr;
}

// Programs such as dd count on whole reads of zeros and random bytes, which a stop cuts short.
void finish_endless_read(pid_t tid, const arch::StoppedCall& call) {
    const bool is_read = call.number == SYS_read;
    if (!is_read && call.number != SYS_getrandom) return;
    const uint64_t buffer = call.arguments[is_read ? 1 : 0];
    const uint64_t wanted = std::min(call.arguments[is_read ? 2 : 1], kLargestRead);
    auto done = static_cast<uint64_t>(call.result);
    if (done == 0 || done >= wanted) return;
    const char* device = is_read ? endless_device(tid, call.arguments[0]) : "/dev/urandom";
    if (device == nullptr) return;

    const os::Descriptor source = os::open_for_reading(device);
    std::string bytes(kFillBytes, '\0');
    while (done < wanted) {
        const ssize_t count = ::read(source.get(), bytes.data(), std::min(wanted - done, bytes.size()));
        if (count <= 0) break;
        const iovec local{bytes.data(), static_cast<size_t>(count)};
        const iovec remote{reinterpret_cast<void*>(buffer + done), local.iov_len};
        if (::process_vm_writev(tid, &local, 1, &remote, 1, 0) != count) break;
        done += count;
    }
    arch::set_result_of_call(tid, static_cast<int64_t>(done));
}

}  // namespace

bool was_waiting(const arch::StoppedCall& call) {
    return call.result == -EINTR || (call.result <= kFirstRestartCode && call.result >= kLastRestartCode);
}

void undo_interruption(pid_t tid, const arch::StoppedThread& stopped) {
    if (!stopped.call) return;
    if (!stopped.is_32_bit) finish_endless_read(tid, *stopped.call);
    // A stop makes epoll_wait, sigtimedwait and a few more fail; see signal(7). With this code the kernel
    // calls them again, unless a signal handler runs, which would have interrupted them anyway. close has
    // done its work whatever it returns.
    if (stopped.call->result == -EINTR && !stopped.call->is_close)
        arch::set_result_of_call(tid, kRestartUnlessHandled);
}

}  // namespace sepia::collector::timer
