#include "collector/backends/waits/wait_kind.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "common/os/files.h"
#include "common/result/waits.h"
#include "common/text/split.h"

namespace sepia::collector::waits {
namespace {

using namespace result::waits;

// Newer than some systems' headers.
constexpr int64_t kEpollPwait2 = 441;
constexpr int64_t kFutexWaitv = 449;
constexpr int64_t kFutexWait = 455;

constexpr int64_t kOnDescriptor[] = {SYS_read,    SYS_write,    SYS_readv,    SYS_writev,
                                     SYS_preadv2, SYS_pwritev2, SYS_sendfile, SYS_ioctl};
constexpr int64_t kOnPipes[] = {
    SYS_epoll_wait, SYS_epoll_pwait,  kEpollPwait2,        SYS_accept,   SYS_accept4,
    SYS_connect,    SYS_recvfrom,     SYS_recvmsg,         SYS_recvmmsg, SYS_sendto,
    SYS_sendmsg,    SYS_sendmmsg,     SYS_splice,          SYS_tee,      SYS_vmsplice,
    SYS_msgrcv,     SYS_mq_timedsend, SYS_mq_timedreceive, SYS_msgsnd};
constexpr int64_t kOnFiles[] = {
    SYS_pread64,         SYS_pwrite64,       SYS_preadv,     SYS_pwritev,      SYS_open,
    SYS_openat,          SYS_openat2,        SYS_creat,      SYS_close,        SYS_fsync,
    SYS_fdatasync,       SYS_sync,           SYS_syncfs,     SYS_msync,        SYS_stat,
    SYS_lstat,           SYS_fstat,          SYS_newfstatat, SYS_statx,        SYS_statfs,
    SYS_access,          SYS_faccessat,      SYS_getdents64, SYS_readlink,     SYS_rename,
    SYS_renameat,        SYS_renameat2,      SYS_unlink,     SYS_unlinkat,     SYS_mkdir,
    SYS_mkdirat,         SYS_rmdir,          SYS_truncate,   SYS_ftruncate,    SYS_fallocate,
    SYS_readahead,       SYS_execve,         SYS_io_submit,  SYS_io_getevents, SYS_io_pgetevents,
    SYS_sync_file_range, SYS_copy_file_range};
constexpr int64_t kOnLocks[] = {kFutexWaitv, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop};
constexpr int64_t kSleeps[] = {SYS_nanosleep, SYS_clock_nanosleep, SYS_pause, SYS_rt_sigsuspend,
                               SYS_rt_sigtimedwait};
constexpr int64_t kOnChildren[] = {SYS_wait4, SYS_waitid, SYS_vfork, SYS_clone, SYS_clone3};

// The numbers of i386 (arch/x86/entry/syscalls/syscall_32.tbl), each with a call that waits alike.
constexpr std::pair<int64_t, int64_t> kOf32Bits[] = {
    {0, SYS_restart_syscall}, {3, SYS_read},     {4, SYS_write},        {5, SYS_open},
    {7, SYS_wait4},           {29, SYS_pause},   {102, SYS_recvmsg},    {114, SYS_wait4},
    {118, SYS_fsync},         {142, SYS_select}, {145, SYS_read},       {146, SYS_write},
    {162, SYS_nanosleep},     {168, SYS_poll},   {180, SYS_pread64},    {181, SYS_pwrite64},
    {190, SYS_vfork},         {240, SYS_futex},  {256, SYS_epoll_wait}, {267, SYS_nanosleep},
    {284, SYS_wait4},         {295, SYS_open},   {308, SYS_select},     {309, SYS_poll},
    {407, SYS_nanosleep},     {422, SYS_futex}};

bool is_among(int64_t number, std::span<const int64_t> numbers) {
    return std::find(numbers.begin(), numbers.end(), number) != numbers.end();
}

int64_t as_64_bit_call(int64_t number) {
    for (const auto& [own, alike] : kOf32Bits) {
        if (own == number) return alike;
    }
    return number < 0 ? number : INT64_MAX;
}

const char* kind_of_descriptor(ThreadId thread, uint64_t descriptor) {
    const std::string path =
        fmt::format("/proc/{}/task/{}/fd/{}", thread.pid, thread.tid, static_cast<int>(descriptor));
    char buffer[32];
    const std::string_view target(buffer,
                                  std::max<ssize_t>(::readlink(path.c_str(), buffer, sizeof buffer), 0));
    if (target.starts_with("pipe:") || target.starts_with("socket:")) return kPipe;
    if (target == "anon_inode:[timerfd]") return kSleep;
    if (target == "anon_inode:[eventfd]") return kLock;
    // The file's server may be the very thing that hangs, so it is not asked.
    struct statx status {};
    if (!target.starts_with('/') ||
        ::statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0)
        return kOther;
    if (S_ISFIFO(status.stx_mode)) return kPipe;
    return S_ISCHR(status.stx_mode) ? kOther : kFile;
}

// glibc joins a thread by waiting for the kernel to clear that thread's id, which is no private futex.
WaitKind kind_of_futex(ThreadId thread, const BlockedCall& call) {
    const auto operation = static_cast<uint32_t>(call.arguments[1]);
    const auto expected = static_cast<uint32_t>(call.arguments[2]);
    if ((operation & FUTEX_PRIVATE_FLAG) == 0 && expected > 2 && expected != thread.tid &&
        os::exists(fmt::format("/proc/{}/task/{}", thread.pid, expected))) {
        return {kJoin};
    }
    return {kLock, call.arguments[0]};
}

// After a stop, a timed wait goes on as restart_syscall, with its arguments still in their registers.
int64_t restarted_call(ThreadId thread) {
    const std::string function = timer::read_thread_file(thread, "wchan");
    if (function.find("futex") != std::string::npos) return SYS_futex;
    if (function.find("poll") != std::string::npos) return SYS_poll;
    return function.find("sleep") != std::string::npos ? SYS_nanosleep : INT64_MAX;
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

WaitKind kind_of_wait(ThreadId thread, const BlockedCall& call, bool is_32_bit) {
    int64_t number = is_32_bit ? as_64_bit_call(call.number) : call.number;
    if (number == SYS_restart_syscall) number = restarted_call(thread);
    if (number < 0) {
        const char state = read_state(thread).letter;
        return {state == 'T' || state == 't' ? kOther : kPageFault};
    }
    if (number == SYS_futex) return kind_of_futex(thread, call);
    if (number == kFutexWait) return {kLock, call.arguments[0]};
    // With no descriptors to watch, these are a way to sleep.
    if (number == SYS_poll || number == SYS_ppoll)
        return {static_cast<int>(call.arguments[1]) == 0 ? kSleep : kPipe};
    if (number == SYS_select || number == SYS_pselect6)
        return {static_cast<int>(call.arguments[0]) == 0 ? kSleep : kPipe};
    if (is_among(number, kOnDescriptor)) return {kind_of_descriptor(thread, call.arguments[0])};
    if (is_among(number, kOnPipes)) return {kPipe};
    if (is_among(number, kOnFiles)) return {kFile};
    if (is_among(number, kOnLocks)) return {kLock};
    if (is_among(number, kSleeps)) return {kSleep};
    return {is_among(number, kOnChildren) ? kChild : kOther};
}

}  // namespace sepia::collector::waits
