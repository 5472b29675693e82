// The launched target: held before its exec until the backend is ready, then watched until it exits.
#pragma once

#include <sys/resource.h>

#include <string>
#include <vector>

#include "collector/launch/signals.h"
#include "collector/records/records.h"

namespace sepia::collector {

// The file that a shell would run for `name`. Throws Error with status 127 or 126.
std::string find_program(const std::string& name);

class Child {
public:
    // `descriptor_limit` is what the collector had before it raised its own.
    Child(const std::string& program, const std::vector<std::string>& command, const Signals& signals,
          const rlimit& descriptor_limit);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();  // Ends one that is still held; leaves a released one alone.

    pid_t pid() const { return pid_; }
    bool is_held() const { return static_cast<bool>(gate_); }

    // Lets it exec, with the NAME=VALUE entries added to its environment. Throws Error with status 127 or 126
    // where that fails.
    void release(const std::vector<std::string>& environment);

    // Collects whichever of it and its orphaned descendants have ended, without waiting.
    void reap();

    // The signal that has stopped it, once for each stop.
    std::optional<int> take_stop();

    bool died_of(int signal) const { return fatal_signal_ == signal; }

    // As a shell gives it.
    std::optional<int> exit_status() const { return exit_status_; }

    // Of all that were reaped, with the children that they waited for.
    CpuTime cpu_time() const { return cpu_time_; }

private:
    std::string program_;
    pid_t pid_ = 0;
    os::Descriptor
        gate_;  // Entries and then an empty one let it exec; what comes back is the errno of a failed exec.
    std::optional<int> exit_status_;
    int fatal_signal_ = 0;
    CpuTime cpu_time_;
};

}  // namespace sepia::collector
