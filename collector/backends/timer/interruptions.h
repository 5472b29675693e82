// Undoes what a ptrace stop did to a thread's system call. Each repair takes effect in one step, so the
// thread is sound even if the collector is killed in the middle of it.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>

namespace sepia::collector::timer {

inline bool is_32_bit(const user_regs_struct& registers) {
    return registers.cs == 0x23;
}

inline bool is_in_system_call(const user_regs_struct& registers) {
    return static_cast<int32_t>(registers.orig_rax) >= 0;
}

// Whether the stop ended a wait inside the call.
bool was_waiting(const user_regs_struct& registers);

// For a thread that the calling one has stopped.
void undo_interruption(pid_t tid, const user_regs_struct& registers);

}  // namespace sepia::collector::timer
