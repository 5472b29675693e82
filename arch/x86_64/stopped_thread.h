// The registers of a thread that ptrace or a signal has stopped, and the system call that they show.
#pragma once

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/user.h>
#include <ucontext.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <tuple>

#include "arch/x86_64/registers.h"

namespace sepia::arch {

inline constexpr uint64_t kSystemCallBytes = 2;

struct StoppedCall {
    uint64_t number = 0;                  // A 32-bit thread has other numbers than SYS_*,
    std::array<uint64_t, 6> arguments{};  // and its arguments are not these.
    int64_t result = 0;
    bool is_close = false;
    bool can_be_repeated = false;  // It was made by the syscall instruction just before the next one.
};

struct StoppedThread {
    RegisterValues registers{};
    bool is_32_bit = false;
    std::optional<StoppedCall> call;  // Which it is in.
    uint64_t thread_pointer = 0;
};

// For its tracer. Nothing where it was killed.
inline std::optional<StoppedThread> read_stopped_thread(pid_t tid) {
    constexpr uint64_t kCodeSegment32 = 0x23;
    constexpr uint64_t kClose32 = 6;
    constexpr int64_t kRestartAlways = -513;  // ERESTARTNOINTR
    user_regs_struct r{};
    if (::ptrace(PTRACE_GETREGS, tid, 0, &r) != 0) return std::nullopt;
    StoppedThread thread{.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                                       r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                         .is_32_bit = r.cs == kCodeSegment32,
                         .thread_pointer = r.fs_base};
    if (static_cast<int32_t>(r.orig_rax) < 0) return thread;
    thread.call =
        StoppedCall{.number = r.orig_rax,
                    .arguments = {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9},
                    .result = thread.is_32_bit ? static_cast<int32_t>(r.rax) : static_cast<int64_t>(r.rax),
                    .is_close = r.orig_rax == (thread.is_32_bit ? kClose32 : SYS_close),
                    .can_be_repeated = !thread.is_32_bit && r.rcx == r.rip};
    // The kernel has stepped back to start it again, so rax holds its number and no result.
    if (!thread.is_32_bit && r.rcx == r.rip + kSystemCallBytes) thread.call->result = kRestartAlways;
    return thread;
}

inline void set_result_of_call(pid_t tid, int64_t result) {
    ::ptrace(PTRACE_POKEUSER, tid, offsetof(user_regs_struct, rax), result);
}

// A thread's state at the end of a call that can be repeated. Its tracer may have it make further calls from
// there, and then return as if there had been one.
class EndOfCall {
public:
    explicit EndOfCall(pid_t tid) : tid_(tid) { ::ptrace(PTRACE_GETREGS, tid, 0, &registers_); }

    // False where an exec has given the id to another thread.
    bool is_of(const StoppedThread& thread) const {
        return thread.registers[rsp] == registers_.rsp &&
               registers_.rip - thread.registers[rip] <= kSystemCallBytes;
    }

    void call_next(uint64_t number, const std::array<uint64_t, 6>& arguments) const {
        user_regs_struct r = registers_;
        std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(arguments);
        r.rax = number;
        r.orig_rax = UINT64_MAX;
        r.rip -= kSystemCallBytes;
        ::ptrace(PTRACE_SETREGS, tid_, 0, &r);
    }

    void return_with(uint64_t result) const {
        user_regs_struct r = registers_;
        r.rax = result;
        ::ptrace(PTRACE_SETREGS, tid_, 0, &r);
    }

private:
    pid_t tid_;
    user_regs_struct registers_{};
};

// In a signal handler: where the kernel is about to start this call again, makes it fail with EINTR instead.
inline void fail_restarting_call(ucontext_t& context, long number, long first_argument) {
    constexpr unsigned char kSyscall[] = {0x0f, 0x05};
    greg_t* registers = context.uc_mcontext.gregs;
    if (registers[REG_RAX] != number || registers[REG_RDI] != first_argument) return;
    if (std::memcmp(reinterpret_cast<const void*>(registers[REG_RIP]), kSyscall, sizeof kSyscall) != 0)
        return;
    registers[REG_RIP] += sizeof kSyscall;
    registers[REG_RAX] = -EINTR;
}

}  // namespace sepia::arch
