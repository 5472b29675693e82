#include "arch/x86_64/system_calls.h"

#include <sys/syscall.h>

#include <span>
#include <utility>

namespace sepia::arch {
namespace {

#ifdef SYS_futex_waitv
static_assert(kIoPgeteventsCall == SYS_io_pgetevents && kClone3Call == SYS_clone3 &&
              kOpenat2Call == SYS_openat2 && kEpollPwait2Call == SYS_epoll_pwait2 &&
              kFutexWaitvCall == SYS_futex_waitv);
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

int64_t counterpart(int64_t number, std::span<const CallPair> pairs, int64_t otherwise) {
    for (const auto& [own, alike] : pairs) {
        if (own == number) return alike;
    }
    return otherwise;
}

}  // namespace

int64_t call_that_waits_alike(int64_t number, bool is_32_bit) {
    if (is_32_bit && number >= 0) number = counterpart(number, kOf32Bits, kUnknownCall);
    return counterpart(number, kSuperseded, number);
}

}  // namespace sepia::arch
