// The target's CPU time by the kernel's accounts, against which the samples' coverage is judged.
#pragma once

#include <map>

#include "collector/backends/backend.h"
#include "collector/launch/child.h"

namespace sepia::collector {

class CpuMeter {
public:
    // `child` is the target where that was launched.
    CpuMeter(const Target& target, const Child* child);

    // A reading only means something against another. `start` gives the first.
    CpuTime start() { return target_.scope == Scope::launched ? CpuTime{} : read(); }
    CpuTime read();

    // Call it often: the time of an attached process, or of a cgroup, vanishes with it.
    void watch();

    // Whether every attached process has ended.
    bool targets_ended() const;

private:
    // What is known of something that can vanish, and come back as another.
    struct Account {
        uint64_t identity = 0;
        CpuTime latest;
        bool ended = false;
    };

    void watch_cgroup();

    Target target_;
    const Child* child_;
    std::map<uint32_t, Account> roots_;  // The attached processes whose parents are not attached.
    Account cgroup_;
    CpuTime of_former_cgroups_;
};

}  // namespace sepia::collector
