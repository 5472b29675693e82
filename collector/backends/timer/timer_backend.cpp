#include "collector/backends/timer/timer_backend.h"

#include <fmt/format.h>

#include <utility>

#include "collector/backends/timer/leak_checkers.h"
#include "collector/backends/timer/preload.h"
#include "collector/backends/timer/record_builder.h"
#include "collector/backends/timer/refusals.h"
#include "collector/backends/timer/sampler_host.h"
#include "collector/backends/timer/thread_poll.h"
#include "common/text/split.h"

namespace sepia::collector::timer {
namespace {

constexpr uint32_t kDefaultStackCopy = 64 << 10;
constexpr uint32_t kLargestStackCopy = 1 << 20;
// A stop costs a thread tens of microseconds, so more than 250 a second would show.
constexpr Nanoseconds kShortestPtraceInterval = 4 * kMillisecond;
// Enough for half a second without a drain, at any tick rate.
constexpr Nanoseconds kBufferedTime = 500 * kMillisecond;
constexpr uint32_t kLeastBufferedSamples = 256;
constexpr Nanoseconds kMissedTimeThatMatters = 20 * kMillisecond;
constexpr double kShareInStepThatMatters = 0.1;
constexpr size_t kMissedNamesShown = 5;

Nanoseconds scheduler_tick() {
    timespec resolution{};
    ::clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return std::clamp<Nanoseconds>(resolution.tv_nsec, kMillisecond, 10 * kMillisecond);
}

Nanoseconds interval_for(uint64_t frequency) {
    return kSecond / std::clamp<uint64_t>(frequency, 1, kSecond);
}

// The one mechanism that SEPIA_TIMER allows, if it names one.
std::optional<Mechanism> forced_mechanism() {
    const char* value = std::getenv("SEPIA_TIMER");
    const std::string name = text::lower_case(text::trim(value != nullptr ? value : ""));
    if (name == "agent") return Mechanism::agent;
    if (name == "ptrace") return Mechanism::ptrace;
    if (name.empty() || name == "auto") return std::nullopt;
    throw Refusal(fmt::format("SEPIA_TIMER is '{}'", value), "Set it to agent, ptrace or auto.");
}

class TimerBackend final : public Backend {
public:
    TimerBackend(const Plan& plan, const Target& target)
        : setup_{.events = {cpu_time_event(plan)}, .task_news = TaskNews::of_sampled},
          interval_(interval_for(setup_.events.front().frequency)),
          builder_(plan.stacks, period()) {
        const uint32_t asked = plan.stack_copy_bytes != 0 ? plan.stack_copy_bytes : kDefaultStackCopy;
        if (plan.stacks != result::StackMode::none)
            setup_.stack_copy_bytes = std::min(asked, kLargestStackCopy);
        const uint32_t stack_bytes = setup_.stack_copy_bytes + SEPIA_RED_ZONE;
        const bool is_launched = target.scope == Scope::launched;
        const std::vector<uint32_t> roots = processes_of(target);

        const std::optional<Mechanism> forced = forced_mechanism();
        if (forced == Mechanism::agent) no_ptrace_.emplace("SEPIA_TIMER rules out ptrace", "Unset it.");
        if (!no_ptrace_ && is_launched && is_built_with_leak_checker(target.program))
            no_ptrace_.emplace("its LeakSanitizer needs ptrace for itself",
                               "The other backends do not disturb that.");
        if (!no_ptrace_) no_ptrace_ = why_none_can_be_traced(roots);
        if (no_ptrace_ && (!is_launched || forced == Mechanism::ptrace)) throw Refusal(*no_ptrace_);

        if (no_ptrace_) {
            if (const std::string no_agent =
                    offer_agent(target.program, stack_bytes, plan.reads_script_frames());
                !no_agent.empty())
                throw Refusal(fmt::format("{}, and {}", no_agent, no_ptrace_->what()), no_ptrace_->fix());
        }
        describe_mechanism();
        sampler_.emplace(PtraceSampler::Settings{.roots = roots,
                                                 .is_launched = is_launched,
                                                 .agents = agents_ ? &*agents_ : nullptr,
                                                 .stack_bytes = stack_bytes,
                                                 .follows_python = plan.reads_script_frames()},
                         SamplerOrders{ptrace_interval(), target.paused});
        if (plan.follows_waits) poll_.emplace(roots, is_launched);
        if (target.paused) set_mode(SEPIA_AGENT_PAUSED);
    }

    const Setup& setup() const override { return setup_; }
    std::vector<int> descriptors() const override { return {}; }

    void drain(RecordBatch& batch) override {
        std::vector<Observation> observations;
        if (agents_) batch.losses.samples += agents_->take(batch.horizon, observations);
        sampler_->take(batch.horizon, observations);
        *setup_.helpers_cpu_time = sampler_->cpu_time();
        std::stable_sort(observations.begin(), observations.end(), [](const auto& a, const auto& b) {
            return std::pair(a.time, b.kind) < std::pair(b.time, a.kind);
        });
        for (const Observation& seen : observations) {
            builder_.add(seen, batch);
            if (poll_ && seen.kind == SEPIA_AGENT_SAMPLE && seen.mechanism == Mechanism::ptrace)
                poll_->see_stop(seen.tid);
        }
        if (poll_ && !paused_) poll_->poll(builder_, batch);
        builder_.add_exits(batch);
        if (!std::exchange(has_stopped_, false)) return;
        add_closing_notes(batch.notes);
        warn_of_work_in_step(batch.notes);
    }

    void pause() override { set_mode(SEPIA_AGENT_PAUSED); }
    void resume() override { set_mode(SEPIA_AGENT_SAMPLING); }

    bool set_frequency(uint64_t samples_per_second) override {
        interval_ = interval_for(samples_per_second);
        builder_.set_period(period());
        sampler_->set_interval(ptrace_interval());
        if (agents_) agents_->set_interval(interval_);
        return true;
    }

    void stop() override {
        set_mode(SEPIA_AGENT_ENDED);
        sampler_->stop();
        has_stopped_ = true;
    }

    std::vector<result::Count> counts() override { return {}; }

private:
    void add_closing_notes(Notes& notes) const {
        const SamplerTotals totals = sampler_->totals();
        if (totals.rounds != 0 && totals.intervals / totals.rounds > ptrace_interval() * 5 / 4) {
            notes.push_back(
                fmt::format("To keep its cost down with so many threads, ptrace sampled at about {} Hz.",
                            kSecond * totals.rounds / totals.intervals));
        }
        if (totals.cut_transfers != 0) {
            notes.push_back(warning(fmt::format(
                "The end of the collection ended {} of the target's blocking transfers early, with a "
                "short count, as a signal would. If it does not retry those, check its output.",
                totals.cut_transfers)));
        }
        if (std::string note = describe_missed(); !note.empty()) notes.push_back(std::move(note));
    }

    void warn_of_work_in_step(Notes& notes) const {
        const double in_step = to_seconds(builder_.in_step());
        if (in_step <= kShareInStepThatMatters * to_seconds(builder_.sampled_by(Mechanism::agent))) return;
        notes.push_back(warning(fmt::format(
            "Threads with {:.2f} s of CPU time seem to work in step with the scheduler's tick, the only "
            "moment at which the agent can sample. Their functions' shares may be far off.",
            in_step)));
    }

    // The interval as each mechanism can keep it.
    Nanoseconds period() const { return std::max(interval_, scheduler_tick()); }
    Nanoseconds ptrace_interval() const { return std::max(interval_, kShortestPtraceInterval); }

    void set_mode(SepiaAgentMode mode) {
        if (agents_) agents_->set_mode(mode);
        sampler_->set_paused(mode != SEPIA_AGENT_SAMPLING);
        if (mode != SEPIA_AGENT_ENDED) paused_ = mode == SEPIA_AGENT_PAUSED;
        if (poll_ && paused_) poll_->start_afresh();
    }

    // Returns why it will not reach the program itself, if it won't.
    std::string offer_agent(const std::string& program, uint32_t stack_bytes, bool reads_python) {
        if (const std::string why = why_it_cannot_load_the_agent(program); !why.empty())
            return fmt::format("{} {}, so it cannot load the agent", program, why);
        try {
            std::vector<std::string> environment = preload_environment(find_agent());
            const auto samples =
                static_cast<uint32_t>(std::thread::hardware_concurrency() * kBufferedTime / period());
            agents_.emplace(AgentChannel::Settings{interval_, scheduler_tick(), stack_bytes,
                                                   std::max(samples, kLeastBufferedSamples), reads_python});
            environment.push_back(agents_->variable());
            setup_.environment = std::move(environment);
            return "";
        } catch (const Error& error) {
            return fmt::format("the agent is not usable ({})", error.what());
        }
    }

    void describe_mechanism() {
        setup_.notes.push_back(fmt::format(
            "The timer backend sampled {}, at about {} Hz{}. Time in the kernel is shown in the function "
            "that entered it.",
            agents_ ? "with its preloaded agent" : "through ptrace",
            kSecond / (agents_ ? period() : ptrace_interval()), agents_ ? "" : " of the wall clock"));
        if (!agents_) return;
        setup_.notes.push_back(warning(
            fmt::format("The agent samples only at the scheduler's tick, so the shares of work that a clock "
                        "paces may be far "
                        "off, and a program that makes its own system calls for signal {} can be killed by "
                        "it. It was used "
                        "because {}. {}",
                        static_cast<int>(SEPIA_AGENT_SIGNAL), no_ptrace_->what(), no_ptrace_->fix())));
    }

    std::string describe_missed() const {
        std::vector<std::pair<Nanoseconds, std::string>> missed;
        Nanoseconds total = 0;
        for (const auto& [time, name] : sampler_->missed()) {
            missed.emplace_back(time, name);
            total += time;
        }
        if (total < kMissedTimeThatMatters) return "";
        std::sort(missed.rbegin(), missed.rend());
        std::vector<std::string> names;
        for (size_t index = 0; index < std::min(missed.size(), kMissedNamesShown); ++index)
            names.push_back(missed[index].second);
        if (missed.size() > names.size()) names.emplace_back("others");
        const std::string cause =
            no_ptrace_ ? fmt::format(
                             "The agent cannot reach a static program, one started with its environment "
                             "cleared, one under valgrind, or one that takes over its signal, and {}. {}",
                             no_ptrace_->what(), no_ptrace_->fix())
                       : "ptrace is refused for a program that changed its privileges, or is being debugged. "
                         "One with "
                         "LeakSanitizer is left alone, and SEPIA_TIMER=agent reaches it.";
        return fmt::format("At least {:.2f} s of CPU time was not sampled, in {}. {}", to_seconds(total),
                           text::join(names, ", "), cause);
    }

    Setup setup_;
    Nanoseconds interval_;  // As asked for.
    RecordBuilder builder_;
    std::optional<Refusal> no_ptrace_;
    bool has_stopped_ = false;
    bool paused_ = false;
    std::optional<ThreadPoll> poll_;
    std::optional<AgentChannel> agents_;
    std::optional<SamplerHost> sampler_;
};

}  // namespace

std::unique_ptr<Backend> open(const Plan& plan, const Target& target) {
    return std::make_unique<TimerBackend>(plan, target);
}

}  // namespace sepia::collector::timer
