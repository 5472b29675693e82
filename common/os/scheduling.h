// How the kernel schedules the calling thread.
#pragma once

namespace sepia::os {

// From Linux 6.12 on, a short time slice lets a waking thread preempt busy ones at once; it needs no
// privilege, and earlier kernels ignore it. See sched_setattr(2).
void ask_for_prompt_wakeups();

}  // namespace sepia::os
