// Follows a lock from one holder to the next: a thread whose wait for it ends has got it.
#pragma once

#include "common/result/latency.h"
#include "features/latency/windows.h"

namespace sepia::analyzer::latency {

class Handovers {
public:
    explicit Handovers(const result::Part& part);

    // Of a wait that has an owner: who had the lock for the longest part of it, and which part that was, in
    // microseconds from the wait's start.
    std::pair<result::ThreadId, Window> chief_holder(const result::Waits& row);

private:
    using Lock = std::pair<result::ProcessId, std::string>;

    Lock lock_of(const result::Waits& row) const;

    const result::Part& part_;
    std::map<Lock, std::map<uint64_t, result::ThreadId>> by_lock_;  // Who got it when.
};

}  // namespace sepia::analyzer::latency
