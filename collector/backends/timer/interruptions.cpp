#include "collector/backends/timer/interruptions.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "collector/backends/timer/remote_pieces.h"
#include "common/os/files.h"

namespace sepia::collector::timer {
namespace {

// The kernel's own codes for a call that it will start again, from include/linux/errno.h.
constexpr int64_t kRestartUnlessHandled = -514;
constexpr int64_t kFirstRestartCode = -512;
constexpr int64_t kLastRestartCode = -516;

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

Pieces buffers_of_read(pid_t tid, const arch::StoppedCall& call) {
    const auto [first, second, third, fourth, fifth, sixth] = call.arguments;
    if (call.number == SYS_getrandom) return {{first, std::min(second, kLargestTransfer)}};
    if (call.number == SYS_read || call.number == SYS_pread64)
        return {{second, std::min(third, kLargestTransfer)}};
    const bool takes_vector =
        call.number == SYS_readv || call.number == SYS_preadv || call.number == SYS_preadv2;
    return takes_vector ? read_pieces(tid, second, third) : Pieces();
}

// Programs such as dd count on whole reads of zeros and random bytes, which a stop cuts short.
void finish_endless_read(pid_t tid, const arch::StoppedCall& call) {
    if (call.result <= 0) return;
    Pieces left = buffers_of_read(tid, call);
    drop_first_bytes(left, call.result);
    if (left.empty()) return;
    const char* device =
        call.number == SYS_getrandom ? "/dev/urandom" : endless_device(tid, call.arguments[0]);
    if (device == nullptr) return;

    const os::Descriptor source = os::open_for_reading(device);
    std::string bytes(kFillBytes, '\0');
    int64_t done = call.result;
    while (!left.empty()) {
        const ssize_t count = ::read(source.get(), bytes.data(), std::min(left.front().bytes, bytes.size()));
        if (count <= 0) break;
        const iovec local{bytes.data(), static_cast<size_t>(count)};
        const iovec remote{reinterpret_cast<void*>(left.front().address), local.iov_len};
        if (::process_vm_writev(tid, &local, 1, &remote, 1, 0) != count) break;
        drop_first_bytes(left, count);
        done += count;
    }
    arch::set_result_of_call(tid, done);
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
