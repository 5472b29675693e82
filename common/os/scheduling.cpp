#include "common/os/scheduling.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/os/clock.h"

namespace sepia::os {

void ask_for_prompt_wakeups() {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes{};
    if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
    if (attributes.policy != SCHED_OTHER) return;
    attributes.runtime = 300 * kMicrosecond;
    ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace sepia::os
