#include "collector/backends/waits/wait_backend.h"

#include <fmt/format.h>
#include <sys/timerfd.h>

#include <random>

#include "collector/backends/waits/flood_poll.h"
#include "collector/backends/waits/flood_watch.h"
#include "collector/backends/waits/perf_switches.h"
#include "collector/backends/waits/watched_threads.h"
#include "common/result/waits.h"

namespace sepia::collector::waits {
namespace {

constexpr uint32_t kDefaultStackCopy = 64 << 10;
constexpr uint64_t kCpuSamplesPerRound = 4;
constexpr Nanoseconds kShortestInterval = 500 * kMicrosecond;
constexpr Nanoseconds kLongestInterval = 25 * kMillisecond;
// These bound the cost for any number of threads, and keep the rings drained.
constexpr Nanoseconds kLongestRound = 3 * kMillisecond;
constexpr unsigned kRestAfterRound = 5;
constexpr size_t kMostPolledThreads = 200;
constexpr Nanoseconds kNoRound = UINT64_MAX;

Nanoseconds interval_for(uint64_t frequency) {
    return std::clamp(kCpuSamplesPerRound * kSecond / std::max<uint64_t>(frequency, 1), kShortestInterval,
                      kLongestInterval);
}

uint32_t stack_copy_for(const Plan& plan) {
    if (plan.stacks == result::StackMode::none) return 0;
    return plan.stack_copy_bytes != 0 ? plan.stack_copy_bytes : kDefaultStackCopy;
}

PlannedEvent event_of(const char* name, result::ThreadState state) {
    return {.event = {.name = name, .unit = EventUnit::nanoseconds}, .state = state};
}

class WaitBackend final : public Backend {
public:
    // Switches are opened first: their rings are the smaller, and the backend takes what memory is left.
    WaitBackend(OpenBackend open, Switches switches, const Plan& plan, const Target& target)
        : is_polled_(switches == Switches::polled),
          switches_have_stacks_(switches == Switches::with_stacks),
          perf_(switches == Switches::from_perf ? std::make_unique<PerfSwitches>(plan, target) : nullptr),
          names_wakers_(perf_ ? perf_->why_no_wakeups().empty() : !is_polled_),
          backend_(open(plan, target)),
          setup_(backend_->setup()),
          threads_({target, is_polled_, names_wakers_ || is_polled_, stack_copy_for(plan),
                    plan.reads_script_frames()}),
          interval_(interval_for(plan.events.front().frequency)),
          paused_(target.paused) {
        if (!timer_)
            throw Refusal("it cannot make a timer (" + errno_text(errno) + ")", "Raise 'ulimit -n'.");
        setup_.events.push_back(event_of("blocked", result::ThreadState::blocked));
        setup_.events.push_back(event_of("runnable", result::ThreadState::runnable));
        if (perf_ && !names_wakers_) {
            setup_.notes.push_back(
                fmt::format("Wakers are not named: {}. The time from a wake-up to the CPU is from the "
                            "scheduler's totals.",
                            perf_->why_no_wakeups()));
        }
        if (target.scope != Scope::launched) threads_.read_all_states();
        if (!paused_) plan_round(0);
    }

    const Setup& setup() const override { return setup_; }

    std::vector<int> descriptors() const override {
        std::vector<int> all = backend_->descriptors();
        for (const int descriptor : perf_ ? perf_->descriptors() : std::vector<int>())
            all.push_back(descriptor);
        all.push_back(timer_.get());
        return all;
    }

    void drain(RecordBatch& batch) override {
        const bool is_round = !paused_ && batch.horizon >= next_round_;
        const Nanoseconds cpu_time = is_round ? os::read_clock(CLOCK_THREAD_CPUTIME_ID) : 0;
        backend_->drain(batch);
        const uint64_t lost = perf_ ? perf_->drain(batch) : batch.losses.task_records + batch.waits.lost;
        if (flood_) flood_->poll(batch);
        batch.waits.interval = interval_;
        batch.waits.backlog = threads_.backlog();
        batch.waits.names_wakers = names_wakers_;
        batch.waits.is_polled = is_polled_ || flood_;
        threads_.follow(batch);
        lost_ += lost;
        if (lost != 0 && !paused_ && !flood_) threads_.read_all_states();
        if (perf_ && !paused_) set_flooded(watch_.see(batch.waits.switches, batch.horizon));
        if (std::exchange(has_stopped_, false)) add_closing_notes(batch);
        if (next_round_ == kNoRound && !paused_ && threads_.has_due()) plan_round(0);
        if (!is_round) return;

        threads_.take_snapshots(kLongestRound, batch.waits.snapshots);
        // Polled switches are laid out from the horizon on, and would otherwise end the wait before this.
        for (WaitSnapshot& snapshot : batch.waits.snapshots)
            snapshot.time = is_polled_ || flood_ ? batch.horizon : snapshot.time;
        if (switches_have_stacks_ && !threads_.has_due()) {
            next_round_ = kNoRound;
            return set_timer(0);
        }
        plan_round(os::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    }

    void pause() override {
        backend_->pause();
        rest();
    }

    void resume() override {
        backend_->resume();
        if (perf_) perf_->set_enabled(true);
        paused_ = false;
        threads_.read_all_states();
        plan_round(0);
    }

    bool set_frequency(uint64_t samples_per_second) override {
        interval_ = interval_for(samples_per_second);
        return backend_->set_frequency(samples_per_second);
    }

    // The switches go on, as the last drain accounts for every thread up to its own horizon.
    void stop() override {
        backend_->stop();
        has_stopped_ = true;
    }

    std::vector<result::Count> counts() override { return backend_->counts(); }

private:
    void set_flooded(bool is_flooded) {
        if (is_flooded == flood_.has_value() ||
            (is_flooded && threads_.threads_in_scope().size() > kMostPolledThreads))
            return;
        perf_->set_enabled(!is_flooded);
        threads_.set_flooded(is_flooded);
        was_flooded_ = true;
        if (is_flooded) {
            flood_.emplace(threads_.threads_in_scope());
        } else {
            flood_.reset();
            threads_.read_all_states();
        }
    }

    void rest() {
        flood_.reset();
        threads_.set_flooded(false);
        if (perf_) perf_->set_enabled(false);
        paused_ = true;
        set_timer(0);
    }

    // Setting it also clears what made it readable.
    void set_timer(Nanoseconds time) {
        const itimerspec when{
            .it_value = {static_cast<time_t>(time / kSecond), static_cast<long>(time % kSecond)}};
        ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
    }

    // Uneven, so as not to fall in step with a program that works by the clock.
    void plan_round(Nanoseconds cost_of_last) {
        const Nanoseconds mean = std::max(interval_, std::min(cost_of_last * kRestAfterRound, kSecond));
        next_round_ = os::now() + mean / 2 + random_() % mean;
        set_timer(next_round_);
    }

    void add_closing_notes(RecordBatch& batch) const {
        Notes& notes = batch.notes;
        if (was_flooded_) {
            batch.traits.add({result::Trait::partly_polled});
            notes.push_back(
                fmt::format("Threads switched too often to record each switch, for about {:.2f} s. The time "
                            "in each state is then from the scheduler's totals, the "
                            "moments and stacks of waits are estimated by polling, and wakers are not named.",
                            to_seconds(watch_.flooded())));
        }
        if (lost_ != 0) {
            notes.push_back(fmt::format(
                "{} records of context switches were lost to full buffers{}, so some time is under the wrong "
                "state. Raise {}, or give the collector a CPU.",
                lost_, switches_have_stacks_ ? " or withheld from BPF by the kernel" : "",
                switches_have_stacks_ ? "SEPIA_BPF_RING_KIB" : "'ulimit -l'"));
        }
        if (threads_.was_denied()) {
            notes.emplace_back(
                "Some blocked threads could not be looked at, so their waits have no stack. That takes the "
                "right to ptrace them: launch the program with collect, run as root, or run: sudo sysctl "
                "kernel.yama.ptrace_scope=0");
        }
    }

    bool is_polled_;
    bool switches_have_stacks_;
    std::unique_ptr<PerfSwitches> perf_;
    bool names_wakers_;
    std::unique_ptr<Backend> backend_;
    Setup setup_;
    WatchedThreads threads_;
    FloodWatch watch_;
    std::optional<FloodPoll> flood_;
    bool was_flooded_ = false;
    Nanoseconds interval_;
    bool paused_;
    bool has_stopped_ = false;
    uint64_t lost_ = 0;
    Nanoseconds next_round_ = 0;
    std::minstd_rand random_{os::now()};
    os::Descriptor timer_{::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
};

}  // namespace

std::unique_ptr<Backend> follow_waits(OpenBackend open, Switches switches, const Plan& plan,
                                      const Target& target) {
    return std::make_unique<WaitBackend>(open, switches, plan, target);
}

}  // namespace sepia::collector::waits
