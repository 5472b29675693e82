#include "collector/backends/timer/timer_backend.h"

#include <fmt/format.h>

#include <utility>

#include "collector/backends/timer/preload.h"
#include "collector/backends/timer/ptrace_sampler.h"
#include "collector/backends/timer/record_builder.h"
#include "collector/backends/timer/refusals.h"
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
        : setup_{.events = {cpu_time_event(plan)}},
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
        if (!no_ptrace_) no_ptrace_ = why_none_can_be_traced(roots);
        if (no_ptrace_ && (!is_launched || forced == Mechanism::ptrace)) throw Refusal(*no_ptrace_);

        std::string no_agent = !is_launched                  ? "the target was already running"
                               : forced == Mechanism::ptrace ? "SEPIA_TIMER rules out the agent"
                                                             : offer_agent(target.program, stack_bytes);
        if (no_ptrace_ && !no_agent.empty())
            throw Refusal(fmt::format("{}, and {}", no_agent, no_ptrace_->what()), no_ptrace_->fix());
        setup_.notes.push_back(describe_mechanism(no_agent));
        ptrace_sampler_.emplace(PtraceSampler::Settings{.roots = roots,
                                                        .is_launched = is_launched,
                                                        .agents = agents_ ? &*agents_ : nullptr,
                                                        .may_trace = !no_ptrace_,
                                                        .interval = ptrace_interval(),
                                                        .stack_bytes = stack_bytes,
                                                        .paused = target.paused});
        if (plan.follows_waits) poll_.emplace(roots, is_launched);
        if (target.paused) set_mode(SEPIA_AGENT_PAUSED);
    }

    const Setup& setup() const override { return setup_; }
    std::vector<int> descriptors() const override { return {}; }

    void drain(RecordBatch& batch) override {
        std::vector<Observation> observations;
        if (agents_) batch.losses.samples += agents_->take(batch.horizon, observations);
        ptrace_sampler_->take(batch.horizon, observations);
        std::stable_sort(observations.begin(), observations.end(), [](const auto& a, const auto& b) {
            return std::pair(a.time, b.kind) < std::pair(b.time, a.kind);
        });
        for (const Observation& seen : observations) builder_.add(seen, batch);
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
        ptrace_sampler_->set_interval(ptrace_interval());
        if (agents_) agents_->set_interval(interval_);
        return true;
    }

    void stop() override {
        set_mode(SEPIA_AGENT_ENDED);
        ptrace_sampler_->stop();
        has_stopped_ = true;
    }

    std::vector<result::Count> counts() override { return {}; }

private:
    void add_closing_notes(Notes& notes) const {
        const Nanoseconds traced = builder_.sampled_by(Mechanism::ptrace);
        if (agents_ && traced >= kMissedTimeThatMatters) {
            notes.push_back(
                fmt::format("{:.2f} s of CPU time was out of the agent's reach, and sampled through ptrace.",
                            to_seconds(traced)));
        }
        if (ptrace_sampler_->skipped_for_transfers() >= kMissedTimeThatMatters) {
            notes.push_back(
                fmt::format("{:.2f} s of CPU time was not sampled, in threads that block on large pipe or "
                            "socket transfers, which a ptrace stop would cut short.",
                            to_seconds(ptrace_sampler_->skipped_for_transfers())));
        }
        if (ptrace_sampler_->cut_transfers() != 0) {
            notes.push_back(
                fmt::format("A sample ended {} of the target's blocking transfers early, with a short "
                            "count, as a signal would. If it does not retry those, check its output.",
                            ptrace_sampler_->cut_transfers()));
        }
        if (std::string note = describe_missed(); !note.empty()) notes.push_back(std::move(note));
    }

    void warn_of_work_in_step(Notes& notes) const {
        const double in_step = to_seconds(builder_.in_step());
        if (in_step <= kShareInStepThatMatters * to_seconds(builder_.sampled_by(Mechanism::agent))) return;
        notes.push_back(warning(fmt::format(
            "Threads with {:.2f} s of CPU time seem to work in step with the scheduler's tick, the only "
            "moment at which the agent can sample. Their functions' shares may be far off. Set "
            "SEPIA_TIMER=ptrace, or use another backend.",
            in_step)));
    }

    // The interval as each mechanism can keep it.
    Nanoseconds period() const { return std::max(interval_, scheduler_tick()); }
    Nanoseconds ptrace_interval() const { return std::max(interval_, kShortestPtraceInterval); }

    void set_mode(SepiaAgentMode mode) {
        if (agents_) agents_->set_mode(mode);
        ptrace_sampler_->set_paused(mode != SEPIA_AGENT_SAMPLING);
        if (mode != SEPIA_AGENT_ENDED) paused_ = mode == SEPIA_AGENT_PAUSED;
        if (poll_ && paused_) poll_->start_afresh();
    }

    // Returns why it will not reach the program itself, if it won't.
    std::string offer_agent(const std::string& program, uint32_t stack_bytes) {
        if (const std::string why = why_it_cannot_load_the_agent(program); !why.empty())
            return fmt::format("{} {}, so it cannot load the agent", program, why);
        try {
            std::vector<std::string> environment = preload_environment(find_agent());
            const auto samples =
                static_cast<uint32_t>(std::thread::hardware_concurrency() * kBufferedTime / period());
            agents_.emplace(AgentChannel::Settings{interval_, scheduler_tick(), stack_bytes,
                                                   std::max(samples, kLeastBufferedSamples)});
            environment.push_back(agents_->variable());
            setup_.environment = std::move(environment);
            return "";
        } catch (const Error& error) {
            return fmt::format("the agent is not usable ({})", error.what());
        }
    }

    std::string describe_mechanism(const std::string& no_agent) const {
        return fmt::format(
            "The timer backend sampled {}, at about {} Hz{}. Time in the kernel is shown in the function "
            "that entered it.",
            no_agent.empty() ? "with its preloaded agent" : "through ptrace",
            kSecond / (no_agent.empty() ? period() : ptrace_interval()),
            no_agent.empty() ? ", so it can miss or misjudge work that keeps step with the scheduler's tick"
                             : ": " + no_agent);
    }

    std::string describe_missed() const {
        std::vector<std::pair<Nanoseconds, std::string>> missed;
        Nanoseconds total = 0;
        for (const auto& [name, time] : ptrace_sampler_->missed()) {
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
                             "The agent cannot reach a static program, or one started with its "
                             "environment cleared, and {}. {}",
                             no_ptrace_->what(), no_ptrace_->fix())
                       : "ptrace is refused for a program that changed its privileges, or is being debugged.";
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
    std::optional<PtraceSampler> ptrace_sampler_;
};

}  // namespace

std::unique_ptr<Backend> open(const Plan& plan, const Target& target) {
    return std::make_unique<TimerBackend>(plan, target);
}

}  // namespace sepia::collector::timer
