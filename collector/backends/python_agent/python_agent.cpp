#include "collector/backends/python_agent/python_agent.h"

#include <fmt/format.h>

#include <thread>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/python_agent/sample_swap.h"
#include "collector/backends/timer/agent_channel.h"
#include "collector/backends/timer/preload.h"
#include "common/elf/elf_file.h"
#include "common/os/files.h"

namespace sepia::collector::python_agent {
namespace {

constexpr uint32_t kAgentStackBytes = 64 << 10;
constexpr uint64_t kHighestAgentRate = 10'000;

// A little shorter than perf's. In step with the agent, perf would meet the signal's delivery every time or
// never.
Nanoseconds interval_at(uint64_t frequency) {
    return clock_period(std::min(frequency, kHighestAgentRate)) * 979 / 991;
}

// Room for a tenth of a second of the deepest stacks on each CPU.
timer::AgentChannel::Settings settings_for(const Plan& plan, uint64_t frequency) {
    constexpr uint64_t kLeastSamples = 128;
    constexpr uint64_t kMostSamples = 4096;
    const uint64_t samples =
        std::min(frequency, kHighestAgentRate) / 10 * std::thread::hardware_concurrency();
    return {.interval = interval_at(frequency),
            .stack_bytes = plan.stack_copy_bytes != 0 ? plan.stack_copy_bytes : kAgentStackBytes,
            .samples = static_cast<uint32_t>(std::clamp(samples, kLeastSamples, kMostSamples)),
            .reads_python = true};
}

bool removes_events_on_exec() {
    perf_event_attr attributes = perf::idle_attributes();
    std::byte* flags = reinterpret_cast<std::byte*>(&attributes.read_format) + sizeof attributes.read_format;
    const uint64_t wanted = SEPIA_REMOVE_ON_EXEC;
    for (size_t index = 0; index < sizeof wanted; ++index) flags[index] |= std::byte(wanted >> 8 * index);
    return static_cast<bool>(perf::open_event(attributes, 0, -1));
}

std::string own_seccomp_filters() {
    const std::string status = os::read_file("/proc/self/status").value_or("");
    const size_t line = status.find(SEPIA_SECCOMP_LINE);
    if (line == std::string::npos) return "0";
    const size_t start = line + std::string_view(SEPIA_SECCOMP_LINE).size();
    return status.substr(start, status.find('\n', start) - start);
}

class WithPythonAgent final : public Backend {
public:
    // Takes `inner` only if it does not throw.
    WithPythonAgent(std::unique_ptr<Backend>& inner, const Plan& plan, const Target& target)
        : setup_(inner->setup()),
          agents_(settings_for(plan, setup_.events.front().frequency)),
          swap_(plan.stacks, setup_.events.front().event.unit == EventUnit::nanoseconds) {
        for (std::string& entry : timer::preload_environment(timer::find_agent()))
            setup_.environment.push_back(std::move(entry));
        setup_.environment.push_back(SEPIA_PYTHON_AGENT_VARIABLE "=" + agents_.address() + "/" +
                                     own_seccomp_filters());
        if (target.paused) agents_.set_mode(SEPIA_AGENT_PAUSED);
        inner_ = std::move(inner);
    }

    const Setup& setup() const override { return setup_; }
    std::vector<int> descriptors() const override { return inner_->descriptors(); }
    std::vector<result::Count> counts() override { return inner_->counts(); }

    void drain(RecordBatch& batch) override {
        inner_->drain(batch);
        std::vector<timer::Observation> seen;
        batch.losses.samples += agents_.take(batch.horizon, seen);
        const bool had_swapped = swap_.has_swapped();
        swap_.apply(seen, batch);
        if (swap_.has_swapped() && !had_swapped) batch.notes.push_back(explanation());
        spare_interrupts(batch.horizon);
    }

    void pause() override {
        agents_.set_mode(SEPIA_AGENT_PAUSED);
        inner_->pause();
    }

    void resume() override {
        agents_.set_mode(SEPIA_AGENT_SAMPLING);
        inner_->resume();
        is_sparse_ = false;
    }

    bool set_frequency(uint64_t samples_per_second) override {
        if (!inner_->set_frequency(samples_per_second)) return false;
        is_sparse_ = false;
        agents_.set_interval(interval_at(samples_per_second));
        return true;
    }

    void stop() override {
        agents_.set_mode(SEPIA_AGENT_ENDED);
        inner_->stop();
    }

private:
    // While the agent takes every sample, perf's interrupts only cost time. A task that begins meanwhile has
    // few samples until the next drain, so each such surprise makes the next wait longer.
    void spare_interrupts(Nanoseconds now) {
        const pmu::Event& event = setup_.events.front().event;
        if (event.kernel || event.unit != EventUnit::nanoseconds) return;
        const bool is_quiet = now > swap_.perf_was_needed_at() + quiet_time_;
        if (is_quiet == std::exchange(is_sparse_, is_quiet)) return;
        if (!is_quiet) quiet_time_ *= 2;
        inner_->set_sparse(is_quiet);
    }

    Note explanation() const {
        return fmt::format(
            "For Python's frames, Sepia added its agent to LD_PRELOAD. It acts only in Python's processes, "
            "and --runtimes off leaves it out.{}",
            setup_.events.front().event.kernel
                ? " Samples in the kernel have native frames alone; --backend bpf gives them Python's too."
                : "");
    }

    std::unique_ptr<Backend> inner_;
    Setup setup_;
    timer::AgentChannel agents_;
    SampleSwap swap_;
    Nanoseconds quiet_time_ = 500 * kMillisecond;
    bool is_sparse_ = false;
};

}  // namespace

bool may_run_python(const std::string& program) {
    using namespace std::string_view_literals;
    constexpr std::string_view kSigns[] = {"libpython3",  "_PyRuntime", "execv",     "execl",
                                           "posix_spawn", "system\0"sv, "popen\0"sv, "dlopen\0"sv};
    const elf::SharedImage image = elf::open_image(program);
    if (!image) return false;
    try {
        const elf::ElfFile file(image);
        const elf::Section* names = file.find_section(".dynstr");
        if (names == nullptr) return false;
        const std::string_view text = file.contents(*names);
        return timer::why_it_cannot_load_the_agent(program).empty() &&
               std::ranges::any_of(kSigns, [text](auto sign) { return text.find(sign) != text.npos; });
    } catch (const Error&) {
        return true;  // A script.
    }
}

std::unique_ptr<Backend> add_to(std::unique_ptr<Backend> backend, const Plan& plan, const Target& target) {
    const auto is_plain_time = [](const PlannedEvent& planned) {
        return planned.samples_cpu_time() && planned.frequency != 0 && planned.event.user;
    };
    const std::vector<PlannedEvent>& events = backend->setup().events;
    if (!plan.reads_script_frames() || target.scope != Scope::launched ||
        !plan.traits.has(result::Trait::plain_time) || events.empty() ||
        !std::ranges::all_of(events, is_plain_time) || !may_run_python(target.program) ||
        !removes_events_on_exec())
        return backend;
    try {
        return std::make_unique<WithPythonAgent>(backend, plan, target);
    } catch (const Error&) {
        return backend;  // The summary tells of any Python that then has no frames.
    }
}

}  // namespace sepia::collector::python_agent
