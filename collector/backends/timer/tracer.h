// Stops a thread with ptrace just long enough to copy its registers and stack. Between samples nothing is
// attached, so signals, job control and debuggers work as ever. The exception is a thread whose transfer the
// stop cut short, which stays attached until it has moved the rest.
#pragma once

#include <csignal>
#include <map>
#include <utility>
#include <vector>

#include "collector/backends/timer/observation.h"
#include "collector/backends/timer/transfers.h"
#include "collector/python/live_reader.h"

namespace sepia::collector::timer {

// 0 where this process may trace `pid`, or the errno. Does not disturb it.
int probe_ptrace(pid_t pid);

// How long the calling thread has waited for a CPU in all.
Nanoseconds own_time_in_line();

// Belongs to the thread that made it, which is the tracer. Whatever it holds is let go when that thread ends.
class Tracer {
public:
    struct Request {
        ThreadId id;
        ThreadClock clock;        // Just before.
        bool has_slept = false;   // Since the previous look at it.
        Nanoseconds due = 0;      // When the tracer woke to take this sample.
        bool is_late = false;     // So it may have got its CPU only when this thread gave way.
        bool is_overdue = false;  // It has run so long without a sample that a skewed one is better.
        Nanoseconds tracers_time_in_line = 0;
    };

    struct Stop {
        ThreadId id;
        ThreadClock clock;
        std::optional<Observation> sample;  // With its ids, time, registers and stack.
        bool was_crowded_out = false;       // It has none, as another thread had taken its CPU.
    };

    Tracer(uint32_t stack_bytes, bool follows_python);
    Tracer(const Tracer&) = delete;
    Tracer& operator=(const Tracer&) = delete;
    ~Tracer();

    // Asks a thread to stop. 0, or the errno.
    int interrupt(const Request& request);
    bool is_attached_to(uint32_t tid) const { return awaited_.contains(tid) || resumed_.contains(tid); }
    bool is_attached() const { return !awaited_.empty() || !resumed_.empty(); }

    // Samples and lets go each thread that stops before `deadline`. Returns earlier once all that were asked
    // have stopped, unless there is nothing to return and a transfer goes on.
    std::vector<Stop> collect(Nanoseconds deadline);

    // Ends the transfers that still go on, with a short count. Returns how many.
    size_t abandon_transfers();

private:
    struct Resumed {
        Transfer transfer;
        ThreadId id;
        Nanoseconds cpu_time = 0;  // When it was cut short.
    };

    void on_stop(pid_t tid, int status, std::vector<Stop>& stops);
    void on_stop_in_transfer(pid_t tid, int status, const arch::StoppedThread& stopped,
                             std::vector<Stop>& stops);
    void on_exit(pid_t tid);
    Observation take_sample(ThreadId id, const arch::StoppedThread& stopped);

    std::map<uint32_t, Request> awaited_;
    std::map<uint32_t, Resumed> resumed_;
    bool resumes_transfers_ = true;
    std::string stack_;
    std::optional<python::LiveReader> python_;
    timer_t alarm_{};
    struct sigaction former_alarm_action_ {};
};

}  // namespace sepia::collector::timer
