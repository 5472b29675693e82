#include "collector/backends/timer/ptrace_sampler.h"

#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <thread>

#include "collector/backends/timer/sample_schedule.h"
#include "common/os/files.h"
#include "common/os/processes.h"
#include "common/os/scheduling.h"

namespace sepia::collector::timer {
namespace {

// Enough CPU time for most programs to be loaded, and for their agent to start.
constexpr Nanoseconds kTimeForAgent = 10 * kMillisecond;
constexpr Nanoseconds kBetweenQuietRounds = 25 * kMillisecond;
constexpr Nanoseconds kPromptWakeUp = 150 * kMicrosecond;
// Bounds on its cost, for any number of threads. It keeps them by sampling less often.
constexpr double kMostOfOneCpu = 1.0 / 3;
constexpr double kMostOfBusyCpus = 0.015;
constexpr double kLongestPoliteStride = 4;
constexpr double kRoundsRemembered = 32;
constexpr double kOftenCrowdedOut = 0.1;
constexpr unsigned kMostIntervalsUnsampled = 8;
constexpr unsigned kRestWhileQuiet = 200;
constexpr size_t kMostUnsentBytes = 16 << 20;
constexpr Nanoseconds kTimeToStop = 200 * kMillisecond;
constexpr Nanoseconds kTimeToReachExec = 2 * kMillisecond;
constexpr Nanoseconds kMostTimeToLeaveCpu = kMillisecond;
constexpr unsigned kTimePerReadingOfMappings = 40;
constexpr size_t kMostMissedNames = 1000;

constexpr uint64_t kAgentSignal = uint64_t{1} << (SEPIA_AGENT_SIGNAL - 1);

// An exec removes the handler; only a raw system call can block the signal.
bool takes_agent_signal(const ThreadStatus& status) {
    return (status.caught & kAgentSignal) != 0 && (status.blocked & status.pending & kAgentSignal) == 0;
}

// Being traced at that moment would cost a setuid program its privileges, and a debugger its new child.
bool is_about_to_exec(ThreadId id, const ThreadClock& clock) {
    constexpr uint64_t kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC
    return id.tid == id.pid && clock.cpu_time < kTimeToReachExec &&
           (os::StatLine(read_thread_file(id, "stat")).number(9) & kForkedWithoutExec) != 0;
}

bool holds(const std::vector<MappingRecord>& mappings, RuntimeAddress address) {
    return std::any_of(mappings.begin(), mappings.end(), [&](const MappingRecord& mapping) {
        return address - mapping.start < mapping.length;
    });
}

double usable_cpus() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::thread::hardware_concurrency();
    return CPU_COUNT(&allowed);
}

std::string read_name(ThreadId thread) {
    std::string name = read_thread_file(thread, "comm");
    if (!name.empty()) name.pop_back();
    return name;
}

}  // namespace

PtraceSampler::PtraceSampler(Settings settings, SamplerOrders orders)
    : settings_(std::move(settings)),
      orders_(orders),
      tree_(settings_.roots, settings_.is_launched),
      own_image_(image_of(os::read_file("/proc/self/auxv").value_or(""))),
      cpus_(usable_cpus()),
      interval_(orders.interval) {}

void PtraceSampler::run(SamplerLink link, bool may_linger) {
    link_.emplace(std::move(link));
    try {
        if (settings_.agents == nullptr) {
            tracer_.emplace(settings_.stack_bytes, settings_.follows_python);
            os::ask_for_prompt_wakeups();   // A stopped thread waits for this one.
            ::prctl(PR_SET_TIMERSLACK, 1);  // Or it would wake together with a paced thread.
        }
        take_rounds();
    } catch (const std::exception& error) {
        std::string_view(error.what()).copy(totals_.failure, sizeof totals_.failure - 1);
    }
    const auto is_attached = [&] { return tracer_ && tracer_->is_attached(); };
    if (is_attached() && may_linger) tracer_->collect(os::now() + kTimeToStop);
    if (is_attached() && !may_linger) totals_.cut_transfers = tracer_->abandon_transfers();
    totals_.lingers = is_attached();
    for (const auto& [name, time] : missed_) {
        MissedTime missed{time};
        name.copy(missed.name, sizeof missed.name - 1);
        link_->queue(missed);
    }
    link_->queue(totals_);
    for (link_->flush(); link_->unsent_bytes() != 0; link_->flush()) {
        if (is_attached()) tracer_->collect(0);
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    while (may_linger && is_attached()) tracer_->collect(os::now() + kSecond);
    tracer_.reset();  // In the thread that made it.
}

void PtraceSampler::take_rounds() {
    SampleSchedule schedule(os::now());
    Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (Nanoseconds wake = 0; rest_until(wake);) {
        const Nanoseconds start = os::now();
        const bool is_late = start > wake + kPromptWakeUp;
        // A stopped collector reads nothing. The summary's coverage will show the gap.
        const bool is_read = link_->unsent_bytes() < kMostUnsentBytes;
        unsigned runnable = 0;
        for (WatchedThread* thread : tree_.look()) {
            if (orders_.is_paused || !is_read) {
                thread->accounted_for = thread->clock.cpu_time;
            } else if (tracer_) {
                runnable += interrupt_if_running(*thread, start, is_late) ? 1 : 0;
                collect(0);  // So that the first to stop does not stand still until the last was asked.
            } else {
                note_if_without_agent(*thread);
            }
        }
        const Nanoseconds before = std::exchange(cpu_time, os::read_clock(CLOCK_THREAD_CPUTIME_ID));
        choose_interval(cpu_time - before, runnable);
        wake = mean_crowded_out_ > kOftenCrowdedOut && !orders_.is_paused
                   ? schedule.next_at_random(os::now(), interval_)
                   : schedule.next(os::now(), interval_);
    }
}

// From means, as an interval that followed each round's cost would depend on what the target was doing.
void PtraceSampler::choose_interval(Nanoseconds cost, unsigned runnable) {
    mean_cost_ += (static_cast<double>(cost) - mean_cost_) / kRoundsRemembered;
    mean_runnable_ += (runnable - mean_runnable_) / kRoundsRemembered;
    if (!tracer_ || orders_.is_paused) {
        interval_ = std::clamp(cost * kRestWhileQuiet, kBetweenQuietRounds, kSecond);
        return;
    }
    const double load = mean_cost_ / static_cast<double>(orders_.interval);
    double stride = load / kMostOfOneCpu;
    // With no CPU to spare, all that the tracer uses is taken from the target.
    if (mean_runnable_ > cpus_ - 0.5)
        stride = std::max(stride, std::min(load / cpus_ / kMostOfBusyCpus, kLongestPoliteStride));
    interval_ = orders_.interval * std::max<Nanoseconds>(static_cast<Nanoseconds>(std::ceil(stride)), 1);
    if (runnable == 0) return;
    ++totals_.rounds;
    totals_.intervals += interval_;
}

bool PtraceSampler::rest_until(Nanoseconds wake) {
    while (true) {
        while (const std::optional<SamplerLink::Message> message = link_->receive()) {
            const bool was_paused = orders_.is_paused;
            orders_ = std::get<SamplerOrders>(*message);
            if (!was_paused || orders_.is_paused) continue;
            for (WatchedThread* thread : tree_.look()) thread->accounted_for = thread->clock.cpu_time;
            interval_ = orders_.interval;
            wake = 0;
        }
        if (link_->is_closed()) return false;
        if (os::now() >= wake) return true;
        if (tracer_ && tracer_->is_attached()) {
            link_->flush();
            collect(std::min(wake, os::now() + kBetweenQuietRounds));
        } else {
            link_->wait(wake);
        }
    }
}

void PtraceSampler::note_if_without_agent(WatchedThread& thread) {
    const Nanoseconds owed = thread.clock.cpu_time - thread.accounted_for;
    if (owed == 0 || (!thread.lacks_agent && owed < kTimeForAgent)) return;
    const ThreadStatus status = parse_status(read_thread_file(thread.id, "status"));
    thread.lacks_agent = !settings_.agents->has_timer(thread.id.tid) || !takes_agent_signal(status);
    if (thread.lacks_agent) give_up_on(thread, status.name);
    thread.accounted_for = thread.clock.cpu_time;
}

void PtraceSampler::give_up_on(WatchedThread& thread, const std::string& name) {
    if (!name.empty() && thread.clock.cpu_time > thread.accounted_for)
        missed_[missed_.size() < kMostMissedNames ? name : "others"] +=
            thread.clock.cpu_time - thread.accounted_for;
    thread.accounted_for = std::max(thread.accounted_for, thread.clock.cpu_time);
}

bool PtraceSampler::interrupt_if_running(WatchedThread& thread, Nanoseconds due, bool is_late) {
    if (tracer_->is_attached_to(thread.id.tid)) return true;
    // A running thread's CPU time moves only at the tick, so it takes the turns to tell that it has run. But
    // an exec gives the first thread's id to another, whose turns may be as many by chance.
    const std::optional<ThreadClock> clock = read_thread_clock(thread.id);
    if (!clock) return false;
    if (thread.left_cpu_at && thread.left_cpu_at->turns == clock->turns &&
        clock->cpu_time - thread.left_cpu_at->cpu_time <= (clock->turns != 0 ? kMostTimeToLeaveCpu : 0))
        return thread.was_runnable;

    const ThreadStatus status = parse_status(read_thread_file(thread.id, "status"));
    const bool has_slept = status.sleeps != thread.sleeps || !thread.was_runnable;
    thread.sleeps = status.sleeps;
    thread.was_runnable = status.is_runnable;
    if (!status.is_runnable) {
        thread.left_cpu_at = clock;
        return false;
    }
    if (is_about_to_exec(thread.id, *clock)) return true;
    if (leak_checkers_.runs_in(thread.id.pid)) {
        give_up_on(thread, status.name);
        return true;
    }
    const bool is_overdue = clock->cpu_time > thread.accounted_for + kMostIntervalsUnsampled * interval_;
    const int error =
        tracer_->interrupt({thread.id, *clock, has_slept, due, is_late, is_overdue, own_time_in_line()});
    if (error == 0) ++thread.sleeps;  // Its stop will count as one.
    // One that is exiting is refused too, and a second collector soon lets go.
    const bool is_refused = error != 0 && error != ESRCH && error != EINTR;
    if (is_refused && thread.clock.cpu_time > thread.accounted_for + 4 * interval_)
        give_up_on(thread, status.name);
    return true;
}

void PtraceSampler::collect(Nanoseconds deadline) {
    for (Tracer::Stop& stop : tracer_->collect(deadline)) {
        WatchedThread* thread = tree_.find(stop.id);
        if (thread == nullptr) continue;
        thread->left_cpu_at = stop.clock;
        mean_crowded_out_ += ((stop.was_crowded_out ? 1 : 0) - mean_crowded_out_) / kRoundsRemembered;
        if (stop.sample) finish_sample(std::move(*stop.sample), *thread, stop.clock);
    }
}

// The thread is running again by now; nothing here needs it to stand still.
void PtraceSampler::finish_sample(Observation sample, WatchedThread& thread, const ThreadClock& clock) {
    SepiaThreadState& state = sample.state;
    state.previous_cpu_time = thread.accounted_for;
    state.cpu_time = clock.cpu_time;
    state.cpu = read_last_cpu(thread.id);
    read_name(thread.id).copy(state.thread_name, sizeof state.thread_name);
    if (!publish_mappings(sample)) return;
    if (!std::exchange(thread.was_sampled, true)) sample.least_weight = interval_;
    thread.accounted_for = state.cpu_time;
    link_->queue(std::move(sample));
}

bool PtraceSampler::publish_mappings(Observation& sample) {
    SepiaThreadState& state = sample.state;
    const ThreadId id{sample.pid, sample.tid};
    const std::string auxiliary_vector = read_thread_file(id, "auxv");
    state.image = image_of(auxiliary_vector);
    // A launched child is a copy of the collector until its exec.
    if (auxiliary_vector.empty() || (settings_.is_launched && state.image == own_image_)) return false;

    if (!code_.contains(id.pid))
        std::erase_if(code_, [](const auto& old) { return !thread_exists(old.first); });
    KnownCode& code = code_[id.pid];
    if (code.image != state.image) code = {state.image, read_name({id.pid, id.pid})};
    code.process_name.copy(state.process_name, sizeof state.process_name);
    const RuntimeAddress address = state.registers[arch::kInstructionPointer];
    if (sample.time < code.trusted_until && holds(code.mappings, address)) return true;

    const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    Observation seen{.kind = SEPIA_AGENT_MAPPINGS,
                     .pid = id.pid,
                     .tid = id.tid,
                     .time = sample.time,
                     .state = state,
                     .payload = read_thread_file(id, "maps"),
                     .mechanism = Mechanism::ptrace};
    std::vector<MappingRecord> mappings = executable_mappings(seen.payload);
    if (!holds(mappings, address)) return false;
    leak_checkers_.see_mappings(id.pid, mappings);
    code.mappings = std::move(mappings);
    const Nanoseconds cost = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    code.trusted_until = sample.time + cost * kTimePerReadingOfMappings;
    link_->queue(std::move(seen));
    return true;
}

}  // namespace sepia::collector::timer
