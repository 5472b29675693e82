#include "arch/x86_64/system_calls.h"

#include <sys/syscall.h>

#include <span>
#include <utility>

namespace sepia::arch {
namespace {

#ifdef SYS_futex_waitv
static_assert(kIoPgeteventsCall == SYS_io_pgetevents && kClone3Call == SYS_clone3 &&
              kOpenat2Call == SYS_openat2 && kEpollPwait2Call == SYS_epoll_pwait2 &&
              kFutexWaitvCall == SYS_futex_waitv && kIoUringEnterCall == SYS_io_uring_enter &&
              kPidfdOpenCall == SYS_pidfd_open && kPidfdGetfdCall == SYS_pidfd_getfd);
#endif
#ifdef SYS_futex_wait
static_assert(kFutexWaitCall == SYS_futex_wait);
#endif

using CallPair = std::pair<int64_t, int64_t>;

// Each with a call of x86-64.
constexpr CallPair kOf32Bits[] = {
    {0, SYS_restart_syscall}, {3, SYS_read},     {4, SYS_write},        {5, SYS_open},
    {7, SYS_wait4},           {29, SYS_pause},   {102, SYS_recvmsg},    {114, SYS_wait4},
    {118, SYS_fsync},         {142, SYS_select}, {145, SYS_read},       {146, SYS_write},
    {162, SYS_nanosleep},     {168, SYS_poll},   {180, SYS_pread64},    {181, SYS_pwrite64},
    {190, SYS_vfork},         {240, SYS_futex},  {256, SYS_epoll_wait}, {267, SYS_nanosleep},
    {284, SYS_wait4},         {295, SYS_open},   {308, SYS_select},     {309, SYS_poll},
    {407, SYS_nanosleep},     {422, SYS_futex}};

// Those that newer architectures leave out, each with one that waits alike.
constexpr CallPair kSuperseded[] = {
    {SYS_poll, SYS_ppoll},       {SYS_select, SYS_pselect6},    {SYS_epoll_wait, SYS_epoll_pwait},
    {SYS_open, SYS_openat},      {SYS_creat, SYS_openat},       {SYS_stat, SYS_newfstatat},
    {SYS_lstat, SYS_newfstatat}, {SYS_access, SYS_faccessat},   {SYS_readlink, SYS_newfstatat},
    {SYS_rename, SYS_renameat2}, {SYS_renameat, SYS_renameat2}, {SYS_unlink, SYS_unlinkat},
    {SYS_rmdir, SYS_unlinkat},   {SYS_mkdir, SYS_mkdirat},      {SYS_pause, SYS_rt_sigsuspend},
    {SYS_vfork, SYS_clone}};

// clang-format off
#define SEPIA_NAMED(call) {SYS_##call, #call}
constexpr std::pair<int64_t, const char*> kCallNames[] = {
    SEPIA_NAMED(read), SEPIA_NAMED(write), SEPIA_NAMED(open), SEPIA_NAMED(close), SEPIA_NAMED(stat),
    SEPIA_NAMED(fstat), SEPIA_NAMED(lstat), SEPIA_NAMED(poll), SEPIA_NAMED(lseek), SEPIA_NAMED(mmap),
    SEPIA_NAMED(mprotect), SEPIA_NAMED(munmap), SEPIA_NAMED(brk), SEPIA_NAMED(ioctl), SEPIA_NAMED(pread64),
    SEPIA_NAMED(pwrite64), SEPIA_NAMED(readv), SEPIA_NAMED(writev), SEPIA_NAMED(access),
    SEPIA_NAMED(select), SEPIA_NAMED(sched_yield), SEPIA_NAMED(mremap), SEPIA_NAMED(msync),
    SEPIA_NAMED(madvise), SEPIA_NAMED(dup2), SEPIA_NAMED(pause), SEPIA_NAMED(nanosleep),
    SEPIA_NAMED(sendfile), SEPIA_NAMED(socket), SEPIA_NAMED(connect), SEPIA_NAMED(accept),
    SEPIA_NAMED(sendto), SEPIA_NAMED(recvfrom), SEPIA_NAMED(sendmsg), SEPIA_NAMED(recvmsg),
    SEPIA_NAMED(shutdown), SEPIA_NAMED(bind), SEPIA_NAMED(clone), SEPIA_NAMED(fork), SEPIA_NAMED(vfork),
    SEPIA_NAMED(execve), SEPIA_NAMED(exit), SEPIA_NAMED(wait4), SEPIA_NAMED(semop), SEPIA_NAMED(msgsnd),
    SEPIA_NAMED(msgrcv), SEPIA_NAMED(fcntl), SEPIA_NAMED(flock), SEPIA_NAMED(fsync), SEPIA_NAMED(fdatasync),
    SEPIA_NAMED(truncate), SEPIA_NAMED(ftruncate), SEPIA_NAMED(getdents), SEPIA_NAMED(rename),
    SEPIA_NAMED(mkdir), SEPIA_NAMED(rmdir), SEPIA_NAMED(creat), SEPIA_NAMED(link), SEPIA_NAMED(unlink),
    SEPIA_NAMED(symlink), SEPIA_NAMED(readlink), SEPIA_NAMED(ptrace), SEPIA_NAMED(rt_sigtimedwait),
    SEPIA_NAMED(rt_sigsuspend), SEPIA_NAMED(statfs), SEPIA_NAMED(mlock), SEPIA_NAMED(mlockall),
    SEPIA_NAMED(sync), SEPIA_NAMED(mount), SEPIA_NAMED(umount2), SEPIA_NAMED(readahead),
    SEPIA_NAMED(getxattr), SEPIA_NAMED(futex), SEPIA_NAMED(sched_setaffinity), SEPIA_NAMED(io_destroy),
    SEPIA_NAMED(io_getevents), SEPIA_NAMED(io_submit), SEPIA_NAMED(getdents64),
    SEPIA_NAMED(restart_syscall), SEPIA_NAMED(semtimedop), SEPIA_NAMED(fadvise64),
    SEPIA_NAMED(clock_nanosleep), SEPIA_NAMED(exit_group), SEPIA_NAMED(epoll_wait), SEPIA_NAMED(epoll_ctl),
    SEPIA_NAMED(mq_timedsend), SEPIA_NAMED(mq_timedreceive), SEPIA_NAMED(waitid), SEPIA_NAMED(openat),
    SEPIA_NAMED(mkdirat), SEPIA_NAMED(newfstatat), SEPIA_NAMED(unlinkat), SEPIA_NAMED(renameat),
    SEPIA_NAMED(faccessat), SEPIA_NAMED(pselect6), SEPIA_NAMED(ppoll), SEPIA_NAMED(unshare),
    SEPIA_NAMED(splice), SEPIA_NAMED(tee), SEPIA_NAMED(sync_file_range), SEPIA_NAMED(vmsplice),
    SEPIA_NAMED(epoll_pwait), SEPIA_NAMED(fallocate), SEPIA_NAMED(accept4), SEPIA_NAMED(preadv),
    SEPIA_NAMED(pwritev), SEPIA_NAMED(recvmmsg), SEPIA_NAMED(syncfs), SEPIA_NAMED(sendmmsg),
    SEPIA_NAMED(renameat2), SEPIA_NAMED(getrandom), SEPIA_NAMED(membarrier), SEPIA_NAMED(copy_file_range),
    SEPIA_NAMED(preadv2), SEPIA_NAMED(pwritev2), SEPIA_NAMED(statx),
    {kIoPgeteventsCall, "io_pgetevents"}, {kIoUringEnterCall, "io_uring_enter"}, {kClone3Call, "clone3"},
    {kOpenat2Call, "openat2"}, {kEpollPwait2Call, "epoll_pwait2"}, {kFutexWaitvCall, "futex_waitv"},
    {kFutexWaitCall, "futex_wait"}};
#undef SEPIA_NAMED
// clang-format on

int64_t counterpart(int64_t number, std::span<const CallPair> pairs, int64_t otherwise) {
    for (const auto& [own, alike] : pairs) {
        if (own == number) return alike;
    }
    return otherwise;
}

}  // namespace

int64_t call_in_64_bits(int64_t number, bool is_32_bit) {
    return is_32_bit && number >= 0 ? counterpart(number, kOf32Bits, kUnknownCall) : number;
}

std::string name_of_call(int64_t number) {
    for (const auto& [known, name] : kCallNames) {
        if (known == number) return name;
    }
    return "syscall_" + std::to_string(number);
}

int64_t call_that_waits_alike(int64_t number, bool is_32_bit) {
    number = call_in_64_bits(number, is_32_bit);
    return counterpart(number, kSuperseded, number);
}

}  // namespace sepia::arch
