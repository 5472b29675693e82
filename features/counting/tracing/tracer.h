// Follows a command's threads and processes with ptrace, and has each count. Nothing that it leaves in them
// needs the tracer, so they run on unharmed if it ends first, or is killed.
#pragma once

#include <utility>

#include "features/counting/tracing/faults.h"

namespace sepia::counting {

// Belongs to the thread that made it. What is still traced is let go when that thread ends.
class Tracer {
public:
    Tracer(const CountingPlan& plan, Outcome& outcome) : outcome_(outcome), files_(plan) {}

    // Before its exec. False, with errno set, where that is forbidden.
    bool seize(pid_t command);

    // Deals with the threads that have stopped or ended, without waiting for more.
    void serve();

    // The signal with which the command has stopped as a job, once for each stop.
    std::optional<int> take_job_stop() { return std::exchange(job_stop_, std::nullopt); }

    // Adds up the counters.
    void finish();

private:
    struct Thread {
        std::shared_ptr<AddressSpace> space;  // Null for one that runs untouched.
        Slot slot;
        bool has_started = true;
        Faults faults;
    };

    void on_stop(pid_t tid, int status);
    void on_end(pid_t tid);
    void on_birth(pid_t parent);
    void on_exec(pid_t tid);
    void on_signal(pid_t tid, int signal);
    void start(pid_t tid, int status);
    void resume(pid_t tid, int signal = 0);
    bool follow_mappings(Tracee& tracee);
    void leave_out(pid_t tid, const char* reason);
    void let_go(pid_t tid, const char* reason);

    Outcome& outcome_;
    MappedFiles files_;
    pid_t command_ = 0;
    bool is_finishing_ = false;
    std::optional<int> job_stop_;
    std::map<pid_t, Thread> threads_;
    std::map<pid_t, int> unannounced_;  // Stopped at their start, before their parent has told of them.
};

}  // namespace sepia::counting
