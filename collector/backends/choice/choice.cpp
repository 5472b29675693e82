#include "collector/backends/choice/choice.h"

#include <fmt/format.h>

#include <functional>

#include "collector/backends/bpf/bpf_backend.h"
#include "collector/backends/driver/driver_backend.h"
#include "collector/backends/perf/perf_backend.h"
#include "collector/backends/python_agent/python_agent.h"
#include "collector/backends/timer/timer_backend.h"
#include "collector/backends/waits/wait_backend.h"
#include "collector/python/programs.h"
#include "common/text/split.h"

namespace sepia::collector {
namespace {

using result::Trait;

struct Candidate {
    const char* name;
    waits::OpenBackend open_alone;
    waits::Switches switches;
    result::Traits traits;
    bool reads_python = true;

    // Throws Refusal.
    std::unique_ptr<Backend> open(const Plan& plan, const Target& target) const {
        return plan.follows_waits ? waits::follow_waits(open_alone, switches, plan, target)
                                  : open_alone(plan, target);
    }
};

std::unique_ptr<Backend> open_perf(const Plan& plan, const Target& target) {
    return python_agent::add_to(perf::open(plan, target), plan, target);
}

constexpr Candidate kCandidates[] = {
    {"driver", driver::open, waits::Switches::from_backend, {}, false},
    {"bpf", bpf::open, waits::Switches::with_stacks, {Trait::perf_events}},
    {"perf", open_perf, waits::Switches::from_perf, {Trait::perf_events}},
    {"timer", timer::open, waits::Switches::polled, {Trait::fixed_rate, Trait::polled_states}},
};

bool wants_python_frames(const Plan& plan, const Target& target) {
    const auto runs_python = [](uint32_t pid) {
        return python::is_plainly_python(fmt::format("/proc/{}/exe", pid));
    };
    // Hardware events are what a user has come to the driver for.
    const bool samples_only_time = std::ranges::all_of(plan.events, &PlannedEvent::samples_cpu_time);
    if (!plan.reads_script_frames() || !samples_only_time) return false;
    return target.scope == Scope::launched ? python::is_plainly_python(target.program)
                                           : std::ranges::any_of(target.processes, runs_python);
}

}  // namespace

std::vector<std::string> backend_choices() {
    std::vector<std::string> names{"auto"};
    for (const Candidate& candidate : kCandidates) names.emplace_back(candidate.name);
    return names;
}

std::unique_ptr<Backend> open_named_backend(const std::string& name, const Plan& plan, const Target& target) {
    for (const Candidate& candidate : kCandidates) {
        if (name == candidate.name) return candidate.open(plan, target);
    }
    throw Error("there is no backend " + name);
}

ChosenBackend open_backend(const std::string& choice, const Plan& plan, const Target& target) {
    if (const OwnBackend& own = plan.own_backend; own.open != nullptr)
        return {own.open(plan, target), own.name, own.reason};
    std::vector<std::string> reasons;
    std::string fixes;
    std::vector<Candidate> candidates(std::begin(kCandidates), std::end(kCandidates));
    if (choice == "auto" && wants_python_frames(plan, target)) {
        std::stable_partition(candidates.begin(), candidates.end(), std::mem_fn(&Candidate::reads_python));
        reasons.push_back(fmt::format("{}: it cannot read Python's frames", candidates.back().name));
    }
    for (const Candidate& candidate : candidates) {
        if (choice != "auto" && choice != candidate.name) continue;
        try {
            const std::string reason = choice != "auto"  ? "chosen with --backend"
                                       : reasons.empty() ? "the first choice, and it works here"
                                                         : text::join(reasons, "; ");
            return {candidate.open(plan, target), candidate.name, reason, candidate.traits};
        } catch (const Refusal& refusal) {
            if (choice != "auto") {
                throw Error(fmt::format("cannot collect with the {} backend: {}. {}", choice, refusal.what(),
                                        refusal.fix()));
            }
            reasons.push_back(fmt::format("{}: {}", candidate.name, refusal.what()));
            fixes += fmt::format("\n  {}. {}", reasons.back(), refusal.fix());
        }
    }
    throw Error("cannot collect, because no backend works here." + fixes);
}

}  // namespace sepia::collector
