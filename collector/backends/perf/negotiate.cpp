#include "collector/backends/perf/negotiate.h"

#include <fmt/format.h>

#include <cerrno>
#include <deque>
#include <set>

#include "collector/backends/perf/attributes.h"
#include "collector/backends/perf/refusals.h"
#include "common/pmu/cpu.h"
#include "common/pmu/trace.h"
#include "common/text/split.h"

namespace sepia::collector::perf {
namespace {

constexpr unsigned kHighestPrecision = 3;
constexpr uint64_t kIbsPeriodStep = 16;
constexpr uint64_t kShortestIbsPeriod = 0x90;

using PlannedGroup = std::vector<PlannedEvent>;

int open_group(std::span<const PlannedEvent> group, result::StackMode stacks, const Subjects& subjects) {
    const std::vector<int>& allowed = group.back().event.cpus;
    const int cpu = (allowed.empty() ? pmu::online_cpus() : allowed).front();
    for (const int id : subjects.ids()) {
        std::vector<os::Descriptor> opened;
        int error = 0;
        for (size_t index = 0; index < group.size() && error == 0; ++index) {
            const int leader = opened.empty() ? -1 : opened.front().get();
            os::Descriptor event =
                subjects.open(event_attributes(group[index], stacks, 8), id, cpu, false, leader);
            if (!event) error = errno;
            opened.push_back(std::move(event));
        }
        if (error != ESRCH) return error;
    }
    return ESRCH;
}

bool are_grouped(const PlannedEvent& one, const PlannedEvent& other) {
    return one.group == other.group && one.event.pmu == other.event.pmu;
}

class Negotiation {
public:
    Negotiation(const Plan& plan, bool on_threads, bool on_whole_cpu, const TryGroup& try_group)
        : plan_(plan), on_threads_(on_threads), on_whole_cpu_(on_whole_cpu), try_group_(try_group) {}

    Setup settle(const std::vector<PlannedEvent>& events) {
        Setup setup =
            plan_.traits.has(result::Trait::top_down) ? settle_what_fits(events) : settle_all(events);
        if (lost_kernel_) {
            setup.notes.emplace_back(
                "Events in kernel mode were left out, as this user may not measure the kernel. To include "
                "them, run: sudo sysctl kernel.perf_event_paranoid=1");
        }
        return setup;
    }

private:
    // Adds the event in the form that the kernel takes, or returns the errno. Some events, such as those of
    // PERF_METRICS, open only behind their leader, and others only while the group has a counter for them.
    int join(PlannedGroup& group, PlannedEvent& planned) {
        pmu::Event& event = planned.event;
        const auto attempt = [&] {
            PlannedGroup larger = group;
            larger.push_back(planned);
            return try_group_(larger, on_whole_cpu_);
        };
        // These happen in the kernel alone, so without it they would count a false zero.
        event.kernel_required |= event.kernel && event.perf_type == PERF_TYPE_SOFTWARE &&
                                 (event.perf_config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                  event.perf_config == PERF_COUNT_SW_CPU_MIGRATIONS);
        if (is_ibs(event) && planned.period != 0)
            planned.period = std::max(planned.period - planned.period % kIbsPeriodStep, kShortestIbsPeriod);
        int error = attempt();
        if (is_denial(error) && event.kernel && event.user && !event.kernel_required) {
            event.kernel = false;
            // For CPU time the summary says this itself, with how much time it concerns.
            lost_kernel_ |= !planned.measures_cpu_time;
            error = attempt();
        }
        if (error != 0) return error;

        // A precise sample has the address of the overflow, but the registers and stack of the later
        // interrupt. Unwinding that mixture gives wrong callers, so only flat profiles are made precise
        // unasked.
        if (planned.measures_cpu_time && event.registers && event.precise == 0 &&
            plan_.stacks == result::StackMode::none) {
            event.precise = kHighestPrecision;
            while (event.precise > 0 && attempt() != 0) --event.precise;
        }
        group.push_back(planned);
        return 0;
    }

    Setup settle_all(const std::vector<PlannedEvent>& events) {
        Setup setup;
        for (PlannedEvent planned : events) {
            if (planned.event.trace) {
                // Closing one takes the kernel tens of milliseconds, so it is not tried out.
                planned.event.kernel = !pmu::is_system_call(planned.event) || may_see_kernel_;
            } else {
                PlannedGroup group;
                for (const PlannedEvent& other : setup.events) {
                    if (are_grouped(other, planned) && !other.event.trace) group.push_back(other);
                }
                if (const int error = join(group, planned)) throw refusal_for(error, planned, on_threads_);
            }
            setup.events.push_back(std::move(planned));
        }
        return setup;
    }

    // Which counters an event may use differs from kernel to kernel. Those that a group has no room for get
    // another, behind a copy of its leader; and those that are refused there too are left out.
    Setup settle_what_fits(const std::vector<PlannedEvent>& events) {
        std::deque<PlannedGroup> waiting;
        uint32_t last_group = 0;
        for (const PlannedEvent& planned : events) {
            if (waiting.empty() || !are_grouped(waiting.back().front(), planned)) waiting.emplace_back();
            waiting.back().push_back(planned);
            last_group = std::max(last_group, planned.group);
        }
        Setup setup;
        std::set<std::string> left_out;
        std::optional<Refusal> first_refusal;
        for (; !waiting.empty(); waiting.pop_front()) {
            PlannedGroup granted;
            PlannedGroup crowded_out;
            for (PlannedEvent& planned : waiting.front()) {
                const bool leads = &planned == &waiting.front().front();
                const int error = leads || !granted.empty() ? join(granted, planned) : EINVAL;
                if (error == 0) continue;
                if (!first_refusal) first_refusal = refusal_for(error, planned, on_threads_);
                if (error != EINVAL && error != ENOENT && error != EOPNOTSUPP && error != ENOSPC)
                    throw refusal_for(error, planned, on_threads_);
                if (granted.size() > 1) {
                    crowded_out.push_back(planned);
                } else {
                    left_out.insert(planned.event.name);
                }
            }
            if (granted.size() == 1 && waiting.front().size() > 1) continue;  // A leader of nothing.
            setup.events.insert(setup.events.end(), granted.begin(), granted.end());
            if (crowded_out.empty()) continue;
            crowded_out.insert(crowded_out.begin(), granted.front());
            ++last_group;
            for (PlannedEvent& planned : crowded_out) planned.group = last_group;
            waiting.push_back(std::move(crowded_out));
        }
        if (first_refusal && std::ranges::none_of(setup.events, &PlannedEvent::is_sampled))
            throw Refusal(*first_refusal);
        if (!left_out.empty()) {
            setup.notes.push_back(
                warning(fmt::format("This kernel refused {}, so the metrics that need them are missing. A "
                                    "newer one may know this CPU better.",
                                    text::join({left_out.begin(), left_out.end()}, ", "))));
        }
        return setup;
    }

    const Plan& plan_;
    const bool on_threads_;
    const bool on_whole_cpu_;
    const TryGroup& try_group_;
    const Privileges privileges_ = privileges_here();
    const bool may_see_kernel_ = privileges_.lift_paranoia() || privileges_.paranoid < 2;
    bool lost_kernel_ = false;
};

// User cycles say nothing of the time between two samples that the kernel took, and the clock's rate cannot
// be learnt from them. The kernel's clock just drops its ticks in the kernel, and so gives the user time.
bool has_untimed_cycles(const Setup& setup) {
    return std::ranges::any_of(setup.events, [](const PlannedEvent& planned) {
        return planned.measures_cpu_time && planned.event.unit != EventUnit::nanoseconds &&
               !planned.event.kernel;
    });
}

// Before Linux 6.2, IBS cannot follow a thread.
std::optional<Setup> ibs_on_whole_cpus(const Plan& plan, const TryGroup& try_group) {
    const auto is_sampled_ibs = [](const PlannedEvent& planned) {
        return is_ibs(planned.event) && planned.is_sampled();
    };
    if (!may_go_to_whole_cpus(plan) || !std::ranges::all_of(plan.events, is_sampled_ibs)) return std::nullopt;
    try {
        Setup setup = Negotiation(plan, false, true, try_group).settle(plan.events);
        setup.notes.emplace_back(
            "This kernel offers AMD's IBS only for whole CPUs, so Sepia sampled those, and kept the target's "
            "samples alone. Other programs were interrupted too. --no-whole-cpus forbids that.");
        return setup;
    } catch (const Refusal&) {
        return std::nullopt;
    }
}

}  // namespace

bool may_go_to_whole_cpus(const Plan& plan) {
    return plan.may_sample_whole_cpus && plan.collectors_on_host == 1;
}

Granted negotiate(const Plan& plan, bool on_threads, const TryGroup& try_group) {
    const auto settle = [&](const std::vector<PlannedEvent>& events) {
        return Negotiation(plan, on_threads, false, try_group).settle(events);
    };
    try {
        Setup setup = settle(plan.events);
        if (plan.fallback.empty() || !has_untimed_cycles(setup)) return {std::move(setup)};
    } catch (const Refusal& refusal) {
        if (auto setup = on_threads ? ibs_on_whole_cpus(plan, try_group) : std::nullopt)
            return {std::move(*setup), true};
        if (plan.fallback.empty()) throw;
        Setup setup = settle(plan.fallback);
        setup.notes.push_back(fmt::format("Sampled {} in place of {}: {}. {}",
                                          plan.fallback.front().event.name, plan.events.front().event.name,
                                          refusal.what(), refusal.fix()));
        return {std::move(setup)};
    }
    return {settle(plan.fallback)};
}

Granted negotiate(const Plan& plan, const Subjects& subjects) {
    const Subjects everyone(Target{.scope = Scope::system});
    return negotiate(plan, subjects.are_threads(),
                     [&](std::span<const PlannedEvent> group, bool on_whole_cpu) {
                         return open_group(group, plan.stacks, on_whole_cpu ? everyone : subjects);
                     });
}

}  // namespace sepia::collector::perf
