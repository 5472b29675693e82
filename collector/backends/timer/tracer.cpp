#include "collector/backends/timer/tracer.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "collector/backends/timer/interruptions.h"
#include "collector/backends/timer/transfers.h"
#include "common/os/error.h"

namespace sepia::collector::timer {
namespace {

constexpr Nanoseconds kTimeToWake = 100 * kMicrosecond;

// A thread in line for a CPU looks as if it ran. If it stops in a system call, that is where it slept or gave
// way, and not where its time went, unless the tracer itself displaced it.
bool stopped_at_random(const Tracer::Request& request, const arch::StoppedThread& stopped) {
    if (!stopped.call) return true;
    if (was_waiting(*stopped.call)) return false;
    const ThreadClock clock = read_thread_clock(request.id).value_or(request.clock);
    if (clock.turns == request.clock.turns) return true;
    if (request.has_slept || request.is_late) return false;
    return clock.in_line - request.clock.in_line <= os::now() - request.due + kTimeToWake;
}

// An exec holds the lock that PTRACE_SEIZE wants while it waits for us to reap the other threads that we
// hold. The kernel would start that call again after any signal, so this makes it fail instead.
void on_alarm(int, siginfo_t*, void* context) {
    arch::fail_restarting_call(*static_cast<ucontext_t*>(context), SYS_ptrace, PTRACE_SEIZE);
}

// Repeats, in case it comes just before the call that it is meant to end. 0 turns it off.
void set_alarm(timer_t alarm, Nanoseconds after) {
    const timespec interval{static_cast<time_t>(after / kSecond), static_cast<long>(after % kSecond)};
    const itimerspec times{interval, interval};
    ::timer_settime(alarm, 0, &times, nullptr);
}

}  // namespace

int probe_ptrace(pid_t pid) {
    int error = 0;
    pid_t tracer = 0;
    // Only a stopped thread can be detached by request, but any is when its tracer ends.
    std::thread([&] {
        tracer = ::gettid();
        if (::ptrace(PTRACE_SEIZE, pid, 0, 0) != 0) error = errno;
    }).join();
    while (thread_exists(tracer)) std::this_thread::sleep_for(std::chrono::microseconds(50));
    return error;
}

Tracer::Tracer(uint32_t stack_bytes) : stack_(stack_bytes, '\0') {
    // Only a signal ends a wait early.
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGRTMIN;
    event._sigev_un._tid = ::gettid();
    if (::timer_create(CLOCK_MONOTONIC, &event, &alarm_) != 0) throw_errno("cannot make a timer for ptrace");
    struct sigaction action {};
    action.sa_sigaction = on_alarm;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGRTMIN, &action, &former_alarm_action_);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGRTMIN);
    ::pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr);

    // Or each stop would wake the draining thread too.
    action.sa_handler = SIG_DFL;
    action.sa_flags = SA_NOCLDSTOP;
    ::sigaction(SIGCHLD, &action, nullptr);
}

Tracer::~Tracer() {
    collect(200 * kMillisecond);  // Letting them go unseen would leave an EINTR standing.
    ::timer_delete(alarm_);
    ::sigaction(SIGRTMIN, &former_alarm_action_, nullptr);
}

int Tracer::interrupt(const Request& request) {
    const bool holds_others = !awaited_.empty();
    if (holds_others) set_alarm(alarm_, kMillisecond);
    const int error = ::ptrace(PTRACE_SEIZE, request.id.tid, 0, 0) == 0 ? 0 : errno;
    if (holds_others) set_alarm(alarm_, 0);
    if (error != 0) return error;
    ::ptrace(PTRACE_INTERRUPT, request.id.tid, 0, 0);
    awaited_[request.id.tid] = request;
    return 0;
}

std::vector<Observation> Tracer::collect(Nanoseconds patience) {
    std::vector<Observation> samples;
    if (awaited_.empty()) return samples;
    const Nanoseconds deadline = os::now() + patience;
    if (patience != 0) set_alarm(alarm_, patience);
    while (true) {
        // WNOWAIT leaves a signal with its thread, so that it arrives even if the collector is killed now.
        siginfo_t event{};
        const bool is_late = os::now() >= deadline;
        const int options = WEXITED | WNOWAIT | __WALL | __WNOTHREAD | (is_late ? WNOHANG : 0);
        if (::waitid(P_ALL, 0, &event, options) != 0) {
            if (errno == EINTR) continue;
            awaited_.clear();  // Nothing is attached.
            break;
        }
        if (event.si_pid == 0) break;
        if (event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED) {
            on_stop(event.si_pid, event.si_status, samples);
        } else {
            on_exit(event.si_pid);
            if (is_late) break;
        }
    }
    if (patience != 0) set_alarm(alarm_, 0);
    return samples;
}

void Tracer::on_stop(pid_t tid, int status, std::vector<Observation>& samples) {
    const auto found = awaited_.find(tid);  // Not there if an exec has changed its id.
    const std::optional<arch::StoppedThread> stopped = arch::read_stopped_thread(tid);
    if (!stopped) return;  // Killed; its exit follows.
    const bool is_event = status >> 8 == PTRACE_EVENT_STOP;
    const bool is_job_control = is_event && (status & 0xff) != SIGTRAP;
    if (!is_job_control) undo_interruption(tid, *stopped);
    if (found != awaited_.end() && transfer_was_cut_short(found->second.id, *stopped))
        cut_transfers_.push_back(found->second.id);

    if (found != awaited_.end() && stopped_at_random(found->second, *stopped)) {
        const ThreadId id = found->second.id;
        Observation& sample = samples.emplace_back(Observation{.pid = id.pid,
                                                               .tid = id.tid,
                                                               .time = os::now(),
                                                               .mechanism = Mechanism::ptrace,
                                                               .is_32_bit = stopped->is_32_bit});
        std::ranges::copy(stopped->registers, sample.state.registers);
        copy_stack(sample);
    }
    if (::ptrace(PTRACE_DETACH, tid, 0, is_event ? 0 : status) == 0) awaited_.erase(tid);
}

void Tracer::on_exit(pid_t tid) {
    // A wait by the tracer hands the exit on to the real parent; but where that is the collector, it would
    // take the exit status from the thread that wants it.
    const auto id = static_cast<uint32_t>(tid);
    const std::string status = read_thread_file({id, id}, "status");
    const bool is_first_thread = status.find("\nTgid:\t" + std::to_string(tid) + "\n") != std::string::npos;
    if (is_first_thread && parse_status(status).parent == static_cast<uint32_t>(::getpid())) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        return;
    }
    siginfo_t ignored{};
    ::waitid(P_PID, tid, &ignored, WEXITED | WNOHANG | __WALL | __WNOTHREAD);
    awaited_.erase(tid);
}

void Tracer::copy_stack(Observation& sample) {
    SepiaThreadState& state = sample.state;
    const uint64_t stack_pointer = state.registers[arch::kStackPointer];
    for (const uint64_t start : {stack_pointer - SEPIA_RED_ZONE, stack_pointer}) {
        const iovec local{stack_.data(), stack_.size()};
        const iovec remote{reinterpret_cast<void*>(start), stack_.size()};
        const ssize_t count = ::process_vm_readv(static_cast<pid_t>(sample.tid), &local, 1, &remote, 1, 0);
        if (count <= 0) continue;
        sample.payload.assign(stack_.data(), count);
        state.stack_start = start;
        state.stack_was_cut = sample.payload.size() == stack_.size() ? 1 : 0;
        return;
    }
}

}  // namespace sepia::collector::timer
