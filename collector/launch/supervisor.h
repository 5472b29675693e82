// Handles the collector's signals: passes them on to a launched command, and notices when that ends.
#pragma once

#include "collector/launch/child.h"

namespace sepia::collector {

// A signal that asks the collector to end goes to the command, and collection goes on until that exits. If
// the command carries on and the request is repeated, the collector stops waiting for it. With no command,
// the first such signal ends the collection. In a terminal, the collector stops when the command does.
class Supervisor {
public:
    Supervisor(Signals& signals, Child* child) : signals_(signals), child_(child) {}

    // Call handle_signals when it is readable.
    int descriptor() const { return signals_.descriptor(); }
    void handle_signals();

    bool is_over() const {
        return child_ != nullptr ? child_->exit_status() || given_up_for_ != 0 : interrupted_;
    }
    bool was_interrupted() const { return interrupted_; }
    bool ended_by_ctrl_c() const { return saw_ctrl_c_ && child_ != nullptr && child_->died_of(SIGINT); }

    // The command's, or 128 + the signal that ended the wait for it. Nothing while it runs, or without one.
    std::optional<int> exit_status() const;

    // Until the command ends. Returns the exit status, which is 0 without one.
    int wait();

private:
    Signals& signals_;
    Child* child_;
    bool interrupted_ = false;
    bool saw_ctrl_c_ = false;
    bool asked_to_stop_ = false;
    std::optional<Nanoseconds> first_request_;
    int given_up_for_ = 0;
};

}  // namespace sepia::collector
