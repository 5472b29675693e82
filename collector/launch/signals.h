// Takes over the signals that would end the collector, so that it can finish its result first.
#pragma once

#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include "common/os/descriptor.h"

namespace sepia::collector {

// Made before any thread, which then inherit its mask.
class Signals {
public:
    struct Received {
        int number = 0;
        bool reached_the_target = false;  // Ctrl-C and Ctrl-Z go to the whole foreground group.
    };

    explicit Signals(bool has_command = false);

    int descriptor() const { return descriptor_.get(); }
    std::optional<Received> next();

    // In a child before its exec: puts back the mask and dispositions that the collector was started with.
    void restore() const;

    // Once the result is safe: lets a further Ctrl-C end the collector, and Ctrl-Z stop it.
    void allow_interrupt();

private:
    void set_disposition(int number, sighandler_t handler);

    sigset_t former_mask_{};
    std::vector<std::pair<int, sighandler_t>> former_dispositions_;
    os::Descriptor descriptor_;
};

// Ends or stops the collector as the signal would have, whether or not it is watched.
void take_default_action(int number);

}  // namespace sepia::collector
