// Adds up blocked time across threads: by stack, and by lock.
#pragma once

#include <map>
#include <set>

#include "analyzer/waits/thread_lives.h"

namespace sepia::analyzer {

struct WaitPlace {
    NodeId node = 0;  // Of its heaviest part, which gives its stack and its labels.
    Nanoseconds time = 0;
    Nanoseconds idle_time = 0;
    std::set<uint32_t> tids;
    std::map<std::string, Nanoseconds> wakers;  // Empty where they are not known.

    bool is_idle() const { return idle_time > time / 2; }
    std::string chief_waker() const;
};

// Each is the heaviest first.
std::vector<WaitPlace> waits_by_stack(const ThreadLives& lives);
std::vector<WaitPlace> waits_by_lock(const ThreadLives& lives);

// The outermost first.
std::vector<std::string> stack_names(const Profile& profile, NodeId node);

// "pthread_mutex_lock < Bank::transfer < worker": the call that the program made, and its nearest callers.
std::string call_site(const Profile& profile, NodeId node);

// "mutex", "condition", "semaphore", "barrier", "rwlock" or "futex", by the calls that lead to the wait.
std::string lock_type(const ThreadLives& lives, NodeId node);

// Of the C library, the kernel or the dynamic linker.
bool is_system_code(const Profile& profile, const Frame& frame);

}  // namespace sepia::analyzer
