#include "collector/backends/waits/wait_kind.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "arch/system_calls.h"
#include "common/os/files.h"
#include "common/result/waits.h"
#include "common/text/split.h"

namespace sepia::collector::waits {
namespace {

using namespace result::waits;

constexpr int64_t kOnDescriptor[] = {SYS_read,    SYS_write,    SYS_readv,    SYS_writev,
                                     SYS_preadv2, SYS_pwritev2, SYS_sendfile, SYS_ioctl};
constexpr int64_t kOnPipes[] = {
    SYS_epoll_pwait, arch::kEpollPwait2Call, SYS_accept, SYS_accept4,      SYS_connect,         SYS_recvfrom,
    SYS_recvmsg,     SYS_recvmmsg,           SYS_sendto, SYS_sendmsg,      SYS_sendmmsg,        SYS_splice,
    SYS_tee,         SYS_vmsplice,           SYS_msgrcv, SYS_mq_timedsend, SYS_mq_timedreceive, SYS_msgsnd};
constexpr int64_t kOnFiles[] = {
    SYS_pread64,    SYS_pwrite64,  SYS_preadv,       SYS_pwritev,         SYS_openat,         SYS_close,
    SYS_fsync,      SYS_fdatasync, SYS_sync,         SYS_syncfs,          SYS_msync,          SYS_fstat,
    SYS_newfstatat, SYS_statx,     SYS_statfs,       SYS_faccessat,       SYS_getdents64,     SYS_renameat2,
    SYS_unlinkat,   SYS_mkdirat,   SYS_truncate,     SYS_ftruncate,       SYS_fallocate,      SYS_readahead,
    SYS_execve,     SYS_io_submit, SYS_io_getevents, SYS_sync_file_range, SYS_copy_file_range};
constexpr int64_t kNewerOnFiles[] = {arch::kOpenat2Call, arch::kIoPgeteventsCall};
constexpr int64_t kOnLocks[] = {arch::kFutexWaitvCall, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop};
constexpr int64_t kSleeps[] = {SYS_nanosleep, SYS_clock_nanosleep, SYS_rt_sigsuspend, SYS_rt_sigtimedwait};
constexpr int64_t kOnChildren[] = {SYS_wait4, SYS_waitid, SYS_clone, arch::kClone3Call};

bool is_among(int64_t number, std::span<const int64_t> numbers) {
    return std::find(numbers.begin(), numbers.end(), number) != numbers.end();
}

const char* kind_of_transfer(FileKind file) {
    switch (file) {
        case FileKind::pipe_or_socket:
            return kPipe;
        case FileKind::timer:
            return kSleep;
        case FileKind::counter:
            return kLock;
        case FileKind::stored:
            return kFile;
        case FileKind::other:
            break;
    }
    return kOther;
}

FileKind kind_of_descriptor(ThreadId thread, uint64_t descriptor) {
    const std::string path =
        fmt::format("/proc/{}/task/{}/fd/{}", thread.pid, thread.tid, static_cast<int>(descriptor));
    char buffer[32];
    const std::string_view target(buffer,
                                  std::max<ssize_t>(::readlink(path.c_str(), buffer, sizeof buffer), 0));
    if (target.starts_with("pipe:") || target.starts_with("socket:")) return FileKind::pipe_or_socket;
    if (target == "anon_inode:[timerfd]") return FileKind::timer;
    if (target == "anon_inode:[eventfd]") return FileKind::counter;
    // The file's server may be the very thing that hangs, so it is not asked.
    struct statx status {};
    if (!target.starts_with('/') ||
        ::statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
        return FileKind::other;
    if (S_ISFIFO(status.stx_mode)) return FileKind::pipe_or_socket;
    return S_ISCHR(status.stx_mode) ? FileKind::other : FileKind::stored;
}

// glibc joins a thread by waiting for the kernel to clear that thread's id, which is no private futex.
WaitKind kind_of_futex(const BlockedCall& call, const WaitClues& clues) {
    const auto operation = static_cast<uint32_t>(call.arguments[1]);
    const auto expected = static_cast<uint32_t>(call.arguments[2]);
    if ((operation & FUTEX_PRIVATE_FLAG) == 0 && expected > 2 && clues.is_sibling(expected)) return {kJoin};
    return {kLock, call.arguments[0]};
}

// After a stop, a timed wait goes on as restart_syscall, with its arguments still in their registers.
int64_t restarted_call(ThreadId thread) {
    const std::string function = timer::read_thread_file(thread, "wchan");
    if (function.find("futex") != std::string::npos) return SYS_futex;
    if (function.find("poll") != std::string::npos) return SYS_ppoll;
    return function.find("sleep") != std::string::npos ? SYS_nanosleep : arch::kUnknownCall;
}

}  // namespace

std::optional<BlockedCall> parse_blocked_call(std::string_view line) {
    const auto words = text::words(line);
    if (words.size() != 3 && words.size() != 9) return std::nullopt;
    const auto number = text::parse_integer<int64_t>(words.front());
    if (!number) return std::nullopt;
    std::array<uint64_t, 8> values{};
    for (size_t index = 1; index < words.size(); ++index) {
        const auto value = words[index].starts_with("0x")
                               ? text::parse_integer<uint64_t>(words[index].substr(2), 16)
                               : std::nullopt;
        if (!value) return std::nullopt;
        values[values.size() - words.size() + index] = *value;
    }
    BlockedCall call{.number = *number, .stack_pointer = values[6], .instruction = values[7]};
    std::copy_n(values.begin(), call.arguments.size(), call.arguments.begin());
    return call;
}

WaitKind kind_of_wait(const BlockedCall& call, bool is_32_bit, const WaitClues& clues) {
    int64_t number = arch::call_that_waits_alike(call.number, is_32_bit);
    if (number == SYS_restart_syscall) number = clues.restarted_call();
    if (number < 0) return {clues.is_stopped() ? kOther : kPageFault};
    if (number == SYS_futex) return kind_of_futex(call, clues);
    if (number == arch::kFutexWaitCall) return {kLock, call.arguments[0]};
    // With no descriptors to watch, these are a way to sleep.
    if (number == SYS_ppoll) return {static_cast<int>(call.arguments[1]) == 0 ? kSleep : kPipe};
    if (number == SYS_pselect6) return {static_cast<int>(call.arguments[0]) == 0 ? kSleep : kPipe};
    if (is_among(number, kOnDescriptor)) return {kind_of_transfer(clues.file(call.arguments[0]))};
    if (is_among(number, kOnPipes)) return {kPipe};
    if (is_among(number, kOnFiles) || is_among(number, kNewerOnFiles)) return {kFile};
    if (is_among(number, kOnLocks)) return {kLock};
    if (is_among(number, kSleeps)) return {kSleep};
    return {is_among(number, kOnChildren) ? kChild : kOther};
}

WaitKind kind_of_wait(ThreadId thread, const BlockedCall& call, bool is_32_bit) {
    const auto is_sibling = [thread](uint32_t tid) {
        return tid != thread.tid && os::exists(fmt::format("/proc/{}/task/{}", thread.pid, tid));
    };
    const auto is_stopped = [thread] {
        const char state = read_state(thread).letter;
        return state == 'T' || state == 't';
    };
    return kind_of_wait(call, is_32_bit,
                        {[thread](uint64_t descriptor) { return kind_of_descriptor(thread, descriptor); },
                         is_sibling, [thread] { return restarted_call(thread); }, is_stopped});
}

}  // namespace sepia::collector::waits
