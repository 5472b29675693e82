// Blocking calls that move much data. A ptrace stop ends one early, with a short count, as a signal would,
// and nothing can undo that in one step. So the threads that make them are left alone while they might be in
// one.
#pragma once

#include "arch/stopped_thread.h"
#include "collector/backends/timer/proc_files.h"

namespace sepia::collector::timer {

// For a thread that sleeps.
bool waits_in_long_transfer(ThreadId thread);

// For a stopped thread.
bool transfer_was_cut_short(ThreadId thread, const arch::StoppedThread& stopped);

}  // namespace sepia::collector::timer
