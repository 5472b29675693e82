// Stops a thread with ptrace just long enough to copy its registers and stack. Between samples nothing is
// attached, so signals, job control and debuggers work as ever, and the collector's death changes nothing.
#pragma once

#include <csignal>
#include <map>
#include <utility>
#include <vector>

#include "collector/backends/timer/observation.h"
#include "collector/backends/timer/proc_files.h"

namespace sepia::collector::timer {

// 0 where this process may trace `pid`, or the errno. Does not disturb it.
int probe_ptrace(pid_t pid);

// Belongs to the thread that made it, which is the tracer. Whatever it holds is let go when that thread ends.
class Tracer {
public:
    struct Request {
        ThreadId id;
        ThreadClock clock;       // Just before.
        bool has_slept = false;  // Since the previous look at it.
        Nanoseconds due = 0;     // When the tracer woke to take this sample.
        bool is_late = false;    // So it may have got its CPU only when this thread gave way.
    };

    explicit Tracer(uint32_t stack_bytes);
    Tracer(const Tracer&) = delete;
    Tracer& operator=(const Tracer&) = delete;
    ~Tracer();

    // Asks a thread to stop. 0, or the errno.
    int interrupt(const Request& request);
    bool is_waiting_for(uint32_t tid) const { return awaited_.contains(tid); }

    // Samples and lets go each thread that stops within about `patience`. The samples have their ids, time,
    // registers and stack.
    std::vector<Observation> collect(Nanoseconds patience);

    // The threads whose transfer a stop has cut short since the last call.
    std::vector<ThreadId> take_cut_transfers() { return std::exchange(cut_transfers_, {}); }

private:
    void on_stop(pid_t tid, int status, std::vector<Observation>& samples);
    void on_exit(pid_t tid);
    void copy_stack(Observation& sample);

    std::map<uint32_t, Request> awaited_;
    std::vector<ThreadId> cut_transfers_;
    std::string stack_;
    timer_t alarm_{};
    struct sigaction former_alarm_action_ {};
};

}  // namespace sepia::collector::timer
