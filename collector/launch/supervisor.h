// Watches a running target: drains the backend while it runs, and passes signals on to it.
#pragma once

#include "collector/backends/backend.h"
#include "collector/launch/child.h"
#include "collector/pipeline/pipeline.h"

namespace sepia::collector {

// A signal that asks the collector to end goes to the target, and collection goes on until that exits. If the
// target carries on and the request is repeated, the collector stops waiting for it.
class Supervisor {
public:
    Supervisor(Signals& signals, Child& child) : signals_(signals), child_(child) {}

    // Until the target ends or the pipeline fails. Then stops the backend, and drains it a last time.
    void collect(Backend& backend, Pipeline& pipeline);

    // Until the target ends.
    void wait();

    // The target's, or 128 + the signal that ended the wait for it.
    int exit_status() const { return child_.exit_status().value_or(128 + given_up_for_); }

    bool was_interrupted() const { return interrupted_; }

private:
    bool is_over() const { return child_.exit_status() || given_up_for_ != 0; }
    void handle_signals();

    Signals& signals_;
    Child& child_;
    bool interrupted_ = false;
    std::optional<Nanoseconds> first_request_;
    int given_up_for_ = 0;
};

}  // namespace sepia::collector
