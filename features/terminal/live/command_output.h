// Keeps the end of what a launched command writes, since the screen is not its own.
#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/os/descriptor.h"

namespace sepia::terminal {

// It reads on a thread of its own, so that the command does not wait for the screen.
class CommandOutput {
public:
    static constexpr size_t kKeptBytes = 64 << 10;

    explicit CommandOutput(os::Descriptor pipe);
    CommandOutput(const CommandOutput&) = delete;
    CommandOutput& operator=(const CommandOutput&) = delete;
    ~CommandOutput() { finish(); }

    // Takes what has been written until now, and no more.
    void finish();

    // Printable.
    std::vector<std::string> lines() const;

private:
    void read_until_finished();
    size_t read_some();

    os::Descriptor pipe_;
    os::Descriptor finished_;
    mutable std::mutex mutex_;
    std::string bytes_;
    std::thread reader_;
};

}  // namespace sepia::terminal
