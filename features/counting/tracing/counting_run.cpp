#include "features/counting/tracing/counting_run.h"

#include <poll.h>

#include <future>
#include <utility>

#include "collector/launch/child.h"
#include "collector/launch/job_control.h"
#include "common/os/error.h"
#include "features/counting/tracing/tracer.h"

namespace sepia::counting {
namespace {

constexpr Nanoseconds kOneRequest = 500 * kMillisecond;  // Shells send one signal twice in quick succession.
constexpr int kMillisecondsBetweenLooks = 100;

Nanoseconds user_time_of_children() {
    rusage usage{};
    ::getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_utime.tv_sec * kSecond + usage.ru_utime.tv_usec * kMicrosecond;
}

// Signals are dealt with as in the first run: see Supervisor, which cannot serve here since it would take the
// tracer's events.
void watch(pid_t command, Nanoseconds end, collector::Signals& signals, Tracer& tracer, Outcome& outcome) {
    std::optional<Nanoseconds> first_request;
    bool was_asked_to_stop = false;
    for (pollfd watched{signals.descriptor(), POLLIN, 0}; !outcome.exit_status;) {
        ::poll(&watched, 1, kMillisecondsBetweenLooks);
        while (const auto signal = signals.next()) {
            const int number = signal->number;
            const bool asks_to_end =
                number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP;
            outcome.was_interrupted |= asks_to_end;
            was_asked_to_stop |= number == SIGTSTP;
            if (number == SIGCHLD || signal->reached_the_target) continue;
            if (asks_to_end && first_request && os::now() - *first_request >= kOneRequest) return;
            if (!asks_to_end || !first_request) ::kill(command, number);
            if (asks_to_end && !first_request) first_request = os::now();
        }
        if (os::now() >= end) {
            ::kill(command, SIGTERM);
            end = UINT64_MAX;
        }
        tracer.serve();
        if (const auto stop = tracer.take_job_stop();
            stop && (std::exchange(was_asked_to_stop, false) || collector::is_job_of_a_shell()))
            collector::stop_beside(command, *stop);
    }
}

}  // namespace

Outcome run_counted(const collector::Request& request, const collector::FirstRun& first,
                    const CountingPlan& plan) {
    Outcome outcome{.counters = std::vector<uint64_t>(plan.counters)};
    collector::Child child(first.program, request.command, first.signals, first.descriptor_limit);
    const Nanoseconds start = os::now();
    const Nanoseconds user_time_before = user_time_of_children();
    Nanoseconds end = UINT64_MAX;
    if (request.ends_command && request.schedule.duration) end = start + *request.schedule.duration;

    // On a thread of its own, whose end lets go whatever outlives the command.
    std::promise<int> seized;
    std::future<void> tracing = std::async(std::launch::async, [&] {
        Tracer tracer(plan, outcome);
        const int error = tracer.seize(child.pid()) ? 0 : errno;
        seized.set_value(error);
        if (error != 0) return;
        watch(child.pid(), end, first.signals, tracer, outcome);
        outcome.elapsed = os::now() - start;
        outcome.user_time = user_time_of_children() - user_time_before;
        tracer.finish();
    });
    std::string failure;
    if (const int error = seized.get_future().get(); error != 0) {
        failure =
            "Counting needs ptrace, which failed: " + errno_text(error) +
            ". Run it under no debugger, with kernel.yama.ptrace_scope at 1 or less; in a container, add "
            "--cap-add SYS_PTRACE.";
    } else {
        try {
            child.release({});
            first.once_started();
        } catch (const Error& error_of_exec) {
            failure = std::string("The second run did not start: ") + error_of_exec.what();
        }
    }
    tracing.get();
    outcome.failure = failure;
    return outcome;
}

}  // namespace sepia::counting
