// A shell command that runs apart from the collector's terminal, signals and output.
#pragma once

#include <sys/types.h>

#include "common/os/descriptor.h"

namespace sepia::collector::driver {

// Its standard input ends when this object does, or the collector, however that dies.
class SideProcess {
public:
    explicit SideProcess(const char* command);

    explicit operator bool() const { return pid_ > 0; }

    // Ends its input, and waits for it.
    bool succeeds();

private:
    pid_t pid_ = 0;
    os::Descriptor input_;
};

}  // namespace sepia::collector::driver
