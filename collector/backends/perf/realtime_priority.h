// Lets the draining thread preempt the target, where this user may do that.
#pragma once

#include <sched.h>

namespace sepia::collector::perf {

// For as long as it lives. The lowest real-time priority is enough, and no other thread inherits it.
class RealtimePriority {
public:
    RealtimePriority() {
        const sched_param lowest{.sched_priority = 1};
        is_granted_ = (::sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_OTHER &&
                      ::sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest) == 0;
    }
    RealtimePriority(const RealtimePriority&) = delete;
    RealtimePriority& operator=(const RealtimePriority&) = delete;
    ~RealtimePriority() {
        const sched_param none{};
        // Only root may clear that flag again.
        if (is_granted_ && ::sched_setscheduler(0, SCHED_OTHER, &none) != 0)
            ::sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &none);
    }

private:
    bool is_granted_ = false;
};

}  // namespace sepia::collector::perf
