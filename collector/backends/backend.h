// The interface of every source of samples, and the choice among them.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "collector/plan.h"
#include "collector/records.h"
#include "common/os/error.h"

namespace sepia::collector {

// Whom to measure: a child that is held before its exec, from that exec on, with all its descendants.
struct Target {
    pid_t pid = 0;
};

// Thrown by a backend that cannot carry out a plan here.
class Refusal : public Error {
public:
    // `reason` is a short phrase, such as "not loaded"; `fix` is one or more sentences, or empty.
    Refusal(const std::string& reason, std::string fix) : Error(reason), fix_(std::move(fix)) {}
    const std::string& fix() const { return fix_; }

private:
    std::string fix_;
};

// What a backend really set up, which may be less than the plan asked for.
struct Setup {
    std::vector<PlannedEvent> events;
    uint32_t stack_copy_bytes = 0;
    std::vector<std::string> notes;  // What it gave up, and how to get that back.
};

// Belongs to the draining thread. Destroying it ends the measurement and leaves the target running.
class Backend {
public:
    virtual ~Backend() = default;

    virtual const Setup& setup() const = 0;

    // Each becomes readable when it is time to drain, which also happens ten times a second.
    virtual std::vector<int> descriptors() const = 0;

    // Moves records into the batch, leaving each ring at its first record after `batch.horizon`.
    // The caller read that time before this call, so whatever came before it has been written.
    virtual void drain(RecordBatch& batch) = 0;

    // Ends the measurement. One more drain follows, which also reports the last losses.
    virtual void stop() = 0;

    // After stop: each event's total, with `event`, `value`, `enabled` and `running` set.
    virtual std::vector<result::Count> counts() = 0;
};

struct ChosenBackend {
    std::unique_ptr<Backend> backend;
    std::string name;
    std::string reason;
};

// "auto" and each backend's name.
std::vector<std::string> backend_choices();

// The named backend, or under "auto" the first that accepts. Throws Error with every reason and fix.
ChosenBackend open_backend(const std::string& choice, const Plan& plan, const Target& target);

}  // namespace sepia::collector
