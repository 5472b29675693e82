// Linux's system calls on x86-64 and i386, from arch/x86/entry/syscalls/ in its source.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "arch/x86_64/registers.h"

namespace sepia::arch {

// Those that the headers of Linux 4.18 and glibc 2.28 lack.
inline constexpr int64_t kIoPgeteventsCall = 333;
inline constexpr int64_t kIoUringEnterCall = 426;
inline constexpr int64_t kPidfdOpenCall = 434;
inline constexpr int64_t kClone3Call = 435;
inline constexpr int64_t kOpenat2Call = 437;
inline constexpr int64_t kPidfdGetfdCall = 438;
inline constexpr int64_t kEpollPwait2Call = 441;
inline constexpr int64_t kFutexWaitvCall = 449;
inline constexpr int64_t kFutexWaitCall = 455;

inline constexpr int64_t kUnknownCall = INT64_MAX;

constexpr std::array<Register, 6> system_call_arguments(bool is_32_bit) {
    return is_32_bit ? std::array{rbx, rcx, rdx, rsi, rdi, rbp} : std::array{rdi, rsi, rdx, r10, r8, r9};
}

// The 64-bit call that does the same, or kUnknownCall. A negative number stays as it is.
int64_t call_in_64_bits(int64_t number, bool is_32_bit);

// Of a 64-bit call. One that seldom blocks is named by its number, as "syscall_39".
std::string name_of_call(int64_t number);

// The 64-bit call that waits as `number` does, among those that every architecture has: ppoll for poll, say.
// A negative number, which is no call, stays as it is.
int64_t call_that_waits_alike(int64_t number, bool is_32_bit);

}  // namespace sepia::arch
