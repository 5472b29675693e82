// The interface of every source of samples.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "collector/plan/plan.h"
#include "collector/records/records.h"
#include "collector/target/target.h"
#include "common/os/error.h"

namespace sepia::collector {

// Under --stacks fp: enough above the stack pointer to unwind the innermost functions, which often keep no
// frame pointer.
inline constexpr uint32_t kInnermostFramesBytes = 512;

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
    std::vector<std::string> environment;  // NAME=VALUE, for a launched child.
    Notes notes;                           // What it gave up, and how to get that back.
    TaskNews task_news = TaskNews::prompt;
    // Of the processes that work for it, which is part of the collector's cost. Each drain updates it.
    std::shared_ptr<std::atomic<Nanoseconds>> helpers_cpu_time = std::make_shared<std::atomic<Nanoseconds>>();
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

    // Task records go on while it is paused. Samples of a pause are dropped later in any case, by their time.
    virtual void pause() = 0;
    virtual void resume() = 0;

    // Samples CPU time so often from now on. False where it cannot change that.
    virtual bool set_frequency(uint64_t /*samples_per_second*/) { return false; }

    // For a while, takes a few heavy samples of CPU time in place of the many, as another source has those.
    // A thread that starts meanwhile is sampled at the full rate once that ends. It need not oblige.
    virtual void set_sparse(bool /*is_sparse*/) {}

    // Ends the measurement. One more drain follows, which also reports the last losses.
    virtual void stop() = 0;

    // After stop: the total of each event that is no sampled CPU time, with `event`, `value`, `enabled` and
    // `running` set.
    virtual std::vector<result::Count> counts() = 0;
};

}  // namespace sepia::collector
