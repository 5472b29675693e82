#include "collector/backends/timer/tracer.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "collector/backends/timer/interruptions.h"
#include "common/os/error.h"
#include "common/os/process_memory.h"

namespace sepia::collector::timer {
namespace {

constexpr Nanoseconds kTimeToWake = 25 * kMicrosecond;
constexpr Nanoseconds kPromptStop = kMillisecond;
constexpr Nanoseconds kTimeToLetGo = 200 * kMillisecond;
constexpr Nanoseconds kTransferWorthASample = 4 * kMillisecond;
constexpr int kStopAtCall = SIGTRAP | 0x80;

// What the thread was about to receive, which must be handed back to it.
int signal_of(int status) {
    return status >> 8 == PTRACE_EVENT_STOP || status == kStopAtCall ? 0 : status;
}

bool is_job_control(int status) {
    return status >> 8 == PTRACE_EVENT_STOP && (status & 0xff) != SIGTRAP;
}

// Whether the thread would have left its call for this without a tracer too. Linux discards an ignored signal
// at once, except for a traced thread.
bool ends_a_call(ThreadId id, int status) {
    const int signal = signal_of(status);
    if (signal == 0) return is_job_control(status);
    const ThreadStatus thread = parse_status(read_thread_file(id, "status"));
    const uint64_t bit = uint64_t{1} << (signal - 1);
    const bool is_harmless = signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
    return (thread.caught & bit) != 0 || ((thread.ignored & bit) == 0 && !is_harmless);
}

// A thread in line for a CPU looks as if it ran. But it stands where it slept or where the scheduler chose to
// take its CPU, and that is not where its time goes. So it counts only if it was still running when the
// tracer woke: then its wait began no earlier than that.
bool stopped_at_random(const Tracer::Request& request, const arch::StoppedThread& stopped,
                       const ThreadClock& clock) {
    if (stopped.call && was_waiting(*stopped.call)) return false;
    if (clock.turns == request.clock.turns || (request.is_overdue && !stopped.call)) return true;
    if (request.is_late || (request.has_slept && stopped.call)) return false;
    const Nanoseconds unnoticed = own_time_in_line() - request.tracers_time_in_line;
    return clock.in_line - request.clock.in_line + unnoticed <= os::now() - request.due + kTimeToWake;
}

// An exec holds the lock that PTRACE_SEIZE wants while it waits for us to reap the other threads that we
// hold. The kernel would start that call again after any signal, so this makes it fail instead.
void on_alarm(int, siginfo_t*, void* context) {
    arch::fail_restarting_call(*static_cast<ucontext_t*>(context), SYS_ptrace, PTRACE_SEIZE);
}

// Repeats, in case it comes just before the call that it is meant to end. 0 turns it off.
void set_alarm(timer_t alarm, Nanoseconds after) {
    const timespec first{static_cast<time_t>(after / kSecond), static_cast<long>(after % kSecond)};
    // Never by `after`, which may be less than a signal takes: the tracer would do nothing else.
    const itimerspec times{{0, static_cast<long>(kMillisecond)}, first};
    ::timer_settime(alarm, 0, &times, nullptr);
}

}  // namespace

Nanoseconds own_time_in_line() {
    const auto id = static_cast<uint32_t>(::gettid());
    return read_thread_clock({id, id}).value_or(ThreadClock{}).in_line;
}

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

Tracer::Tracer(uint32_t stack_bytes, bool follows_python) : stack_(stack_bytes, '\0') {
    if (follows_python) python_.emplace();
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
    abandon_transfers();
    ::timer_delete(alarm_);
    ::sigaction(SIGRTMIN, &former_alarm_action_, nullptr);
}

int Tracer::interrupt(const Request& request) {
    const bool holds_others = is_attached();
    if (holds_others) set_alarm(alarm_, kMillisecond);
    const int error = ::ptrace(PTRACE_SEIZE, request.id.tid, 0, PTRACE_O_TRACESYSGOOD) == 0 ? 0 : errno;
    if (holds_others) set_alarm(alarm_, 0);
    // An exec gives a thread the first one's id, and may lose the request to stop. It is then still held, and
    // only its tracer can interrupt it.
    const auto interrupts = [](uint32_t id) { return ::ptrace(PTRACE_INTERRUPT, id, 0, 0) == 0; };
    if (error != 0 && !(error == EPERM && holds_others && interrupts(request.id.tid))) return error;
    const bool has_new_id = error == 0 && !interrupts(request.id.tid) && interrupts(request.id.pid);
    const uint32_t tid = has_new_id ? request.id.pid : request.id.tid;
    (awaited_[tid] = request).id.tid = tid;
    return 0;
}

std::vector<Tracer::Stop> Tracer::collect(Nanoseconds deadline) {
    std::vector<Stop> stops;
    if (!is_attached()) return stops;
    const Nanoseconds patience = deadline - std::min(deadline, os::now());
    if (patience != 0) set_alarm(alarm_, patience);
    while (is_attached()) {
        // WNOWAIT leaves a signal with its thread, so that it arrives even if the tracer is killed now.
        siginfo_t event{};
        const bool is_done = os::now() >= deadline || (awaited_.empty() && !stops.empty());
        const int options = WEXITED | WNOWAIT | __WALL | __WNOTHREAD | (is_done ? WNOHANG : 0);
        if (::waitid(P_ALL, 0, &event, options) != 0) {
            if (errno == EINTR) continue;
            awaited_.clear();  // Nothing is attached.
            resumed_.clear();
            break;
        }
        if (event.si_pid == 0) break;
        if (event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED) {
            on_stop(event.si_pid, event.si_status, stops);
        } else {
            on_exit(event.si_pid);
            if (is_done) break;
        }
    }
    if (patience != 0) set_alarm(alarm_, 0);
    return stops;
}

// Letting a thread go unseen would leave an EINTR standing, or the count of only its transfer's last part.
size_t Tracer::abandon_transfers() {
    const size_t count = resumed_.size();
    resumes_transfers_ = false;
    for (const auto& [tid, resumed] : resumed_) ::ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    const Nanoseconds deadline = os::now() + kTimeToLetGo;
    while (!resumed_.empty() || (is_attached() && os::now() < deadline)) collect(os::now() + kTimeToLetGo);
    return count;
}

void Tracer::on_stop(pid_t tid, int status, std::vector<Stop>& stops) {
    const std::optional<arch::StoppedThread> stopped = arch::read_stopped_thread(tid);
    if (!stopped) return;  // Killed; its exit follows.
    if (const auto found = resumed_.find(tid); found != resumed_.end()) {
        if (found->second.transfer.is_of(*stopped)) return on_stop_in_transfer(tid, status, *stopped, stops);
        resumed_.erase(found);
    }
    if (!is_job_control(status)) undo_interruption(tid, *stopped);

    // Not there if an exec has changed its id.
    if (const auto awaited = awaited_.extract(tid)) {
        const Request& request = awaited.mapped();
        const ThreadId id = request.id;
        Stop& stop = stops.emplace_back(Stop{id, read_thread_clock(id).value_or(request.clock)});
        if (stopped_at_random(request, *stopped, stop.clock)) {
            stop.sample = take_sample(id, *stopped);
            stop.sample->was_prompt = stop.sample->time < request.due + kPromptStop;
        }
        stop.was_crowded_out = !stop.sample && !request.has_slept;
        std::optional<Transfer> transfer = Transfer::if_cut_short(id, *stopped);
        if (transfer && resumes_transfers_ && !ends_a_call(id, status)) {
            transfer->go_on();
            resumed_.emplace(tid, Resumed{std::move(*transfer), id, stop.clock.cpu_time});
            ::ptrace(PTRACE_SYSCALL, tid, 0, 0);
            return;
        }
    }
    // Where it was killed meanwhile, its exit still has to be waited for.
    if (::ptrace(PTRACE_DETACH, tid, 0, signal_of(status)) != 0) awaited_[tid] = {};
}

void Tracer::on_stop_in_transfer(pid_t tid, int status, const arch::StoppedThread& stopped,
                                 std::vector<Stop>& stops) {
    auto& [transfer, id, cpu_time] = resumed_.at(tid);
    const bool goes_on =
        status == kStopAtCall ? transfer.pass_stop_at_call(stopped) : !ends_a_call(id, status);
    if (transfer.is_in_call() || (goes_on && resumes_transfers_)) {
        ::ptrace(PTRACE_SYSCALL, tid, 0, 0);
        if (!resumes_transfers_) ::ptrace(PTRACE_INTERRUPT, tid, 0, 0);  // Each stop uses up the request.
        return;
    }
    transfer.end();
    const ThreadClock clock = read_thread_clock(id).value_or(ThreadClock{});
    if (status == kStopAtCall && clock.cpu_time > cpu_time + kTransferWorthASample)
        stops.push_back({id, clock, take_sample(id, stopped)});
    if (::ptrace(PTRACE_DETACH, tid, 0, signal_of(status)) == 0) resumed_.erase(tid);
}

void Tracer::on_exit(pid_t tid) {
    if (resumed_.erase(tid) != 0) awaited_[tid] = {};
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

Observation Tracer::take_sample(ThreadId id, const arch::StoppedThread& stopped) {
    Observation sample{.pid = id.pid,
                       .tid = id.tid,
                       .time = os::now(),
                       .mechanism = Mechanism::ptrace,
                       .is_32_bit = stopped.is_32_bit};
    SepiaThreadState& state = sample.state;
    std::ranges::copy(stopped.registers, state.registers);
    const uint64_t stack_pointer = state.registers[arch::kStackPointer];
    for (const uint64_t start : {stack_pointer - SEPIA_RED_ZONE, stack_pointer}) {
        const size_t count = os::copy_from_process(sample.tid, start, stack_.data(), stack_.size());
        if (count == 0) continue;
        sample.payload.assign(stack_.data(), count);
        state.stack_start = start;
        state.stack_was_cut = sample.payload.size() == stack_.size() ? 1 : 0;
        break;
    }
    if (python_ && !stopped.is_32_bit)
        sample.python = python_->frames_of(id.pid, id.tid, stopped.thread_pointer);
    return sample;
}

}  // namespace sepia::collector::timer
