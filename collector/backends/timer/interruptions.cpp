#include "collector/backends/timer/interruptions.h"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstddef>

#include "common/os/files.h"

namespace sepia::collector::timer {
namespace {

// The kernel's own codes for a call that it will start again, from include/linux/errno.h.
constexpr int64_t kRestartUnlessHandled = -514;
constexpr int64_t kFirstRestartCode = -512;
constexpr int64_t kLastRestartCode = -516;

constexpr uint64_t kClose32 = 6;
constexpr uint64_t kLargestRead = 0x7ffff000;  // See read(2).
constexpr size_t kFillBytes = 64 << 10;

int64_t result_of_call(const user_regs_struct& registers) {
    return is_32_bit(registers) ? static_cast<int32_t>(registers.rax) : static_cast<int64_t>(registers.rax);
}

void set_result(pid_t tid, int64_t result) {
    ::ptrace(PTRACE_POKEUSER, tid, offsetof(user_regs_struct, rax), result);
}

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
void finish_endless_read(pid_t tid, const user_regs_struct& registers) {
    const bool is_read = registers.orig_rax == SYS_read;
    if (!is_read && registers.orig_rax != SYS_getrandom) return;
    const uint64_t buffer = is_read ? registers.rsi : registers.rdi;
    const uint64_t wanted = std::min<uint64_t>(is_read ? registers.rdx : registers.rsi, kLargestRead);
    uint64_t done = registers.rax;
    if (done == 0 || done >= wanted) return;
    const char* device = is_read ? endless_device(tid, registers.rdi) : "/dev/urandom";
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
    set_result(tid, static_cast<int64_t>(done));
}

}  // namespace

bool was_waiting(const user_regs_struct& registers) {
    const int64_t result = result_of_call(registers);
    return is_in_system_call(registers) &&
           (result == -EINTR || (result <= kFirstRestartCode && result >= kLastRestartCode));
}

void undo_interruption(pid_t tid, const user_regs_struct& registers) {
    if (!is_in_system_call(registers)) return;
    if (!is_32_bit(registers)) finish_endless_read(tid, registers);
    // A stop makes epoll_wait, sigtimedwait and a few more fail; see signal(7). With this code the kernel
    // calls them again, unless a signal handler runs, which would have interrupted them anyway. close has
    // done its work whatever it returns.
    const bool is_close = registers.orig_rax == (is_32_bit(registers) ? kClose32 : SYS_close);
    if (result_of_call(registers) == -EINTR && !is_close) set_result(tid, kRestartUnlessHandled);
}

}  // namespace sepia::collector::timer
