// The /proc files of one thread that are read again and again.
#pragma once

#include <optional>
#include <string_view>

#include "collector/backends/timer/proc_files.h"
#include "common/os/descriptor.h"

namespace sepia::collector::waits {

using timer::ThreadClock;
using timer::ThreadId;

// Opening one costs several times as much as reading it, so they stay open until `close`.
class ThreadFiles {
public:
    explicit ThreadFiles(ThreadId id) : id_(id) {}

    ThreadId id() const { return id_; }

    // Nothing where the thread is gone, or the kernel keeps no such accounts.
    std::optional<ThreadClock> clock();

    // The line of its `syscall` file. Empty, with errno set, on failure.
    std::string system_call();

    void close();

private:
    std::string read(os::Descriptor& file, const char* name) const;

    ThreadId id_;
    os::Descriptor schedstat_;
    os::Descriptor syscall_;
};

struct ThreadState {
    char letter = 'X';  // As ps shows it; X for one that is gone.
    bool is_kernels = false;

    bool has_ended() const { return letter == 'X' || letter == 'Z'; }
};

ThreadState read_state(ThreadId thread);

}  // namespace sepia::collector::waits
