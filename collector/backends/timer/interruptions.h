// Undoes what a ptrace stop did to a thread's system call. Each repair takes effect in one step, so the
// thread is sound even if the collector is killed in the middle of it.
#pragma once

#include <sys/types.h>

#include "arch/stopped_thread.h"

namespace sepia::collector::timer {

// Whether the stop ended a wait inside the call.
bool was_waiting(const arch::StoppedCall& call);

// For a thread that the calling one has stopped.
void undo_interruption(pid_t tid, const arch::StoppedThread& stopped);

}  // namespace sepia::collector::timer
