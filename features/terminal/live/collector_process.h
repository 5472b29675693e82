// Runs a collection in a process of its own, away from the terminal, and receives its parts as they grow.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "common/os/descriptor.h"
#include "common/result/part.h"

namespace sepia::terminal {

using Watcher = std::function<void(const result::Part&)>;
using Collect = std::function<int(const Watcher&)>;  // Returns the exit status, or throws Error.

// It and its command have a session of their own. In place of the terminal they read nothing, and write to a
// pipe; streams that lead elsewhere stay as they are. If this process dies, they get SIGTERM.
class CollectorProcess {
public:
    // Before there is any thread. The collection waits for `start`.
    explicit CollectorProcess(const Collect& collect);
    CollectorProcess(const CollectorProcess&) = delete;
    CollectorProcess& operator=(const CollectorProcess&) = delete;
    ~CollectorProcess() { stop(); }

    void start();
    os::Descriptor take_output() { return std::move(output_); }

    // Readable when `next_part` has news. Negative once the collection has ended.
    int descriptor() const { return socket_.get(); }

    // It does not wait. Throws the Error that ended the collection.
    std::optional<result::Part> next_part();

    // Once the collection has ended by itself: the command's, or 0 without one.
    std::optional<int> exit_status() const { return exit_status_; }

    // Ends the collection, and the command with SIGTERM. False where that is still running after some
    // seconds.
    bool stop();

private:
    bool wait_for_end() const;
    int reap();

    pid_t pid_ = 0;

    os::Descriptor socket_;
    os::Descriptor output_;
    std::string failure_;
    std::optional<int> exit_status_;
};

}  // namespace sepia::terminal
