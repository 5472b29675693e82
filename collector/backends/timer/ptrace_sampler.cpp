#include "collector/backends/timer/ptrace_sampler.h"

#include <algorithm>
#include <cerrno>
#include <random>

#include "collector/backends/timer/transfers.h"
#include "common/os/files.h"
#include "common/os/scheduling.h"

namespace sepia::collector::timer {
namespace {

// Enough CPU time for most programs to be loaded, and for their agent to start.
constexpr Nanoseconds kTimeForAgent = 10 * kMillisecond;
constexpr Nanoseconds kBetweenQuietRounds = 25 * kMillisecond;
constexpr Nanoseconds kPromptWakeUp = 150 * kMicrosecond;
// How much longer than a round took it rests afterwards, which bounds its cost for any number of threads.
constexpr unsigned kRestWhileTracing = 3;
constexpr unsigned kRestWhileQuiet = 200;
constexpr unsigned kTimePerReadingOfMappings = 40;
constexpr size_t kMostMissedNames = 1000;

constexpr uint64_t kAgentSignal = uint64_t{1} << (SEPIA_AGENT_SIGNAL - 1);

// An exec removes the handler; only a raw system call can block the signal.
bool takes_agent_signal(const ThreadStatus& status) {
    return (status.caught & kAgentSignal) != 0 && (status.blocked & status.pending & kAgentSignal) == 0;
}

bool holds(const std::vector<MappingRecord>& mappings, RuntimeAddress address) {
    return std::any_of(mappings.begin(), mappings.end(), [&](const MappingRecord& mapping) {
        return address - mapping.start < mapping.length;
    });
}

std::string read_name(ThreadId thread) {
    std::string name = read_thread_file(thread, "comm");
    if (!name.empty()) name.pop_back();
    return name;
}

}  // namespace

PtraceSampler::PtraceSampler(Settings settings)
    : settings_(std::move(settings)),
      tree_(settings_.roots, settings_.is_launched),
      own_image_(image_of(os::read_file("/proc/self/auxv").value_or(""))),
      thread_([this] {
          try {
              run();
          } catch (...) {
              const std::lock_guard lock(mutex_);
              failure_ = std::current_exception();
          }
      }) {}

void PtraceSampler::stop() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    stop_asked_.notify_one();
    if (thread_.joinable()) thread_.join();
}

void PtraceSampler::take(Nanoseconds horizon, std::vector<Observation>& into) {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    const auto later = std::stable_partition(observations_.begin(), observations_.end(),
                                             [&](const Observation& seen) { return seen.time <= horizon; });
    std::move(observations_.begin(), later, std::back_inserter(into));
    observations_.erase(observations_.begin(), later);
}

void PtraceSampler::run() {
    std::optional<Tracer> tracer;
    if (settings_.may_trace) {
        tracer.emplace(settings_.stack_bytes);
        os::ask_for_prompt_wakeups();  // A stopped thread waits for this one.
    }
    std::minstd_rand random(os::now());
    Nanoseconds tracing_until = 0;
    Nanoseconds wake = 0;
    while (true) {
        const Nanoseconds start = os::now();
        const bool is_late = start > wake + kPromptWakeUp;
        const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
        for (WatchedThread* thread : tree_.look()) {
            if (sample_if_no_agent(*thread, tracer ? &*tracer : nullptr, start, is_late))
                tracing_until = start + kSecond;
            // Without waiting, so that the first to stop does not stand still until the last was asked.
            if (tracer)
                std::ranges::for_each(tracer->collect(0),
                                      [&](auto& seen) { finish_sample(std::move(seen)); });
        }
        if (tracer) {
            for (Observation& sample : tracer->collect(interval_.load())) finish_sample(std::move(sample));
            for (const ThreadId id : tracer->take_cut_transfers()) {
                ++cut_transfers_;
                if (WatchedThread* thread = tree_.find(id)) thread->makes_long_transfers = true;
            }
        }
        const Nanoseconds cost = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
        const bool is_tracing = tracer && !paused_ && (settings_.agents == nullptr || start < tracing_until);
        const Nanoseconds rest = is_tracing
                                     ? std::max(interval_.load(), cost * kRestWhileTracing)
                                     : std::clamp(cost * kRestWhileQuiet, kBetweenQuietRounds, kSecond);
        // Uneven, so as not to fall in step with a program that works by the clock.
        wake = start + rest * (75 + random() % 51) / 100;
        std::unique_lock lock(mutex_);
        const std::chrono::nanoseconds wait(wake - std::min(wake, os::now()));
        if (stop_asked_.wait_for(lock, wait, [this] { return stopping_; })) return;
    }
}

bool PtraceSampler::sample_if_no_agent(WatchedThread& thread, Tracer* tracer, Nanoseconds due, bool is_late) {
    if (tracer != nullptr && tracer->is_waiting_for(thread.id.tid)) return true;
    const Nanoseconds owed = thread.clock.cpu_time - thread.accounted_for;
    const bool may_get_agent = settings_.agents != nullptr && !thread.lacks_agent;
    // Otherwise no time is too little: waiting for more would favour the end of each burst of work.
    if (!paused_ && may_get_agent && owed < kTimeForAgent) return false;

    const ThreadStatus status =
        paused_ ? ThreadStatus() : parse_status(read_thread_file(thread.id, "status"));
    const bool has_slept = status.sleeps != thread.sleeps || !thread.was_runnable;
    thread.sleeps = status.sleeps;
    thread.was_runnable = status.is_runnable;
    const bool has_agent = settings_.agents != nullptr && settings_.agents->has_timer(thread.id.tid) &&
                           takes_agent_signal(status);
    thread.lacks_agent = !paused_ && !has_agent;
    if (!thread.lacks_agent) {
        thread.accounted_for = thread.clock.cpu_time;
        return false;
    }
    if (tracer != nullptr) {
        if (!status.is_runnable) {
            thread.makes_long_transfers = thread.makes_long_transfers || waits_in_long_transfer(thread.id);
            return true;
        }
        if (thread.makes_long_transfers && has_slept) {
            skipped_for_transfers_ += owed;
            thread.accounted_for = thread.clock.cpu_time;
            return true;
        }
        const ThreadClock clock = read_thread_clock(thread.id).value_or(thread.clock);
        const int error = tracer->interrupt({thread.id, clock, has_slept, due, is_late});
        if (error == 0) ++thread.sleeps;  // Its stop will count as one.
        // One that is exiting is refused too, and a second collector soon lets go.
        if (error == 0 || error == ESRCH || error == EINTR ||
            owed < std::max(kTimeForAgent, 4 * interval_.load()))
            return true;
    }
    if (!status.name.empty()) missed_[missed_.size() < kMostMissedNames ? status.name : "others"] += owed;
    thread.accounted_for = thread.clock.cpu_time;
    return true;
}

// The thread is running again by now; nothing here needs it to stand still.
void PtraceSampler::finish_sample(Observation sample) {
    SepiaThreadState& state = sample.state;
    const ThreadId id{sample.pid, sample.tid};
    WatchedThread* thread = tree_.find(id);
    if (thread == nullptr) return;
    state.previous_cpu_time = thread->accounted_for;
    state.cpu_time = read_thread_clock(id).value_or(thread->clock).cpu_time;
    state.cpu = read_last_cpu(id);
    read_name(id).copy(state.thread_name, sizeof state.thread_name);
    if (!publish_mappings(sample)) return;
    thread->accounted_for = state.cpu_time;
    publish(std::move(sample));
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
    code.mappings = std::move(mappings);
    const Nanoseconds cost = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
    code.trusted_until = sample.time + cost * kTimePerReadingOfMappings;
    publish(std::move(seen));
    return true;
}

void PtraceSampler::publish(Observation seen) {
    const std::lock_guard lock(mutex_);
    observations_.push_back(std::move(seen));
}

}  // namespace sepia::collector::timer
