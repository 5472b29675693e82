#include "collector/backends/waits/wait_kind.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "arch/system_calls.h"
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

// Of those that take a descriptor first:
constexpr int64_t kReading[] = {SYS_read,     SYS_readv,   SYS_pread64, SYS_preadv,         SYS_preadv2,
                                SYS_recvfrom, SYS_recvmsg, SYS_splice,  SYS_copy_file_range};
constexpr int64_t kWriting[] = {SYS_write,    SYS_writev, SYS_pwrite64, SYS_pwritev,
                                SYS_pwritev2, SYS_sendto, SYS_sendmsg,  SYS_sendfile};
constexpr int64_t kWithoutBytes[] = {SYS_fsync,     SYS_fdatasync, SYS_sync_file_range, SYS_syncfs,
                                     SYS_connect,   SYS_recvmmsg,  SYS_sendmmsg,        SYS_fallocate,
                                     SYS_ftruncate, SYS_getdents64};
constexpr int64_t kNoTransfers[] = {SYS_ioctl, SYS_accept,    SYS_accept4, SYS_flock,   SYS_fcntl,
                                    SYS_fstat, SYS_readahead, SYS_tee,     SYS_vmsplice};

constexpr int64_t kAwaitingEvents[] = {SYS_epoll_pwait, arch::kEpollPwait2Call, SYS_ppoll, SYS_pselect6,
                                       arch::kIoUringEnterCall};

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

// A futex that inherits priority is its holder's id. A contended mutex of glibc's is 2, and has that id two
// words further on.
uint32_t owner_of_futex(const BlockedCall& call, WaitClues& clues) {
    constexpr uint32_t kLockPi2 = 13;  // FUTEX_LOCK_PI2, of Linux 5.14.
    const uint32_t command = static_cast<uint32_t>(call.arguments[1]) & FUTEX_CMD_MASK;
    const bool inherits = command == FUTEX_LOCK_PI || command == kLockPi2;
    if (!inherits && (command != FUTEX_WAIT || static_cast<uint32_t>(call.arguments[2]) != 2)) return 0;
    const FirstWords words = clues.words(call.arguments[0]);
    const uint32_t owner = inherits ? words[0] & FUTEX_TID_MASK : words[3] != 0 ? words[2] : 0;
    return owner != 0 && clues.is_sibling(owner) ? owner : 0;
}

// glibc joins a thread by waiting for the kernel to clear that thread's id, which is no private futex.
WaitKind kind_of_futex(const BlockedCall& call, WaitClues& clues) {
    const auto operation = static_cast<uint32_t>(call.arguments[1]);
    const auto expected = static_cast<uint32_t>(call.arguments[2]);
    if ((operation & FUTEX_PRIVATE_FLAG) == 0 && expected > 2 && clues.is_sibling(expected)) return {kJoin};
    return {kLock, call.arguments[0], owner_of_futex(call, clues)};
}

// `number` is as arch::call_that_waits_alike gives it, and no futex.
const char* kind_of_call(int64_t number, const BlockedCall& call, FileKind file) {
    // With no descriptors to watch, these are a way to sleep.
    if (number == SYS_ppoll) return static_cast<int>(call.arguments[1]) == 0 ? kSleep : kPipe;
    if (number == SYS_pselect6) return static_cast<int>(call.arguments[0]) == 0 ? kSleep : kPipe;
    if (is_among(number, kOnDescriptor)) return kind_of_transfer(file);
    if (is_among(number, kOnPipes)) return kPipe;
    if (is_among(number, kOnFiles) || is_among(number, kNewerOnFiles)) return kFile;
    if (is_among(number, kOnLocks)) return kLock;
    if (is_among(number, kSleeps)) return kSleep;
    return is_among(number, kOnChildren) ? kChild : kOther;
}

// The one that it waits for. To poll a single one is to read or write it with a timeout.
std::optional<int> descriptor_of(int64_t number, const BlockedCall& call, WaitClues& clues) {
    const CallUse::Argument first = use_of_call(number).first;
    if (first == CallUse::Argument::descriptor) return static_cast<int>(call.arguments[0]);
    if (first != CallUse::Argument::poll_list || static_cast<int>(call.arguments[1]) != 1)
        return std::nullopt;
    const FirstWords entry = clues.words(call.arguments[0]);
    return entry[1] != 0 ? std::optional(static_cast<int>(entry[0])) : std::nullopt;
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

CallUse use_of_call(int64_t number) {
    using enum CallUse::Argument;
    using enum CallUse::Transfer;
    if (is_among(number, kReading)) return {descriptor, reads};
    if (is_among(number, kWriting)) return {descriptor, writes};
    if (is_among(number, kWithoutBytes)) return {descriptor, without_bytes};
    if (is_among(number, kNoTransfers)) return {descriptor};
    number = arch::call_that_waits_alike(number, false);
    return {number == SYS_futex   ? futex
            : number == SYS_ppoll ? poll_list
                                  : other,
            none, is_among(number, kAwaitingEvents)};
}

WaitKind kind_of_wait(const BlockedCall& call, bool is_32_bit, WaitClues& clues) {
    int64_t number = arch::call_in_64_bits(call.number, is_32_bit);
    if (number == SYS_restart_syscall) number = clues.restarted_call();
    if (number < 0) return {clues.is_stopped() ? kOther : kPageFault};
    WaitKind kind{kLock, call.arguments[0]};
    if (number == SYS_futex) {
        kind = kind_of_futex(call, clues);
    } else if (number != arch::kFutexWaitCall) {
        const std::optional<int> descriptor = descriptor_of(number, call, clues);
        kind = {.name = kind_of_call(arch::call_that_waits_alike(number, false), call,
                                     descriptor ? clues.file(*descriptor) : FileKind::other),
                .has_file = descriptor.has_value()};
    }
    kind.call = number == arch::kUnknownCall ? -1 : number;
    return kind;
}

}  // namespace sepia::collector::waits
